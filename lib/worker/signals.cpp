#include "worker/signals.h"

#include <atomic>
#include <csignal>
#include <ctime>

#include "worker/child_process.h"

namespace ctc {
namespace {

extern "C" void kill_children_and_die(int signal) {
  kill_all_children();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

std::atomic<int> deferred_signal = 0;
std::atomic<std::time_t> deferred_at = 0;

// `timeout` and some shells deliver one Ctrl-C twice, so a second one counts only after a pause.
extern "C" void note_signal(int signal) {
  if (deferred_signal == 0) {
    deferred_at = std::time(nullptr);
    deferred_signal = signal;
  } else if (std::time(nullptr) - deferred_at > 1) {
    kill_children_and_die(signal);
  }
}

// One that is ignored, as under nohup, stays so.
void handle_unless_ignored(int signal, void (*handler)(int)) {
  if (std::signal(signal, handler) == SIG_IGN) std::signal(signal, SIG_IGN);
}

}  // namespace

void kill_children_on_signals() {
  std::signal(SIGCHLD, SIG_DFL);  // If our parent ignored it, we could not learn how a child ended.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE})
    handle_unless_ignored(signal, kill_children_and_die);
}

void defer_first_signal() {
  for (const int signal : {SIGINT, SIGTERM}) handle_unless_ignored(signal, note_signal);
}

int pending_signal() { return deferred_signal; }

void obey_pending_signal() {
  if (deferred_signal != 0) kill_children_and_die(deferred_signal);
}

}  // namespace ctc
