#include "worker/child_process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <map>
#include <thread>

#include "base/descriptor.h"
#include "base/environment.h"
#include "base/platform.h"
#include "base/system_call.h"

namespace ctc {
namespace {

// A fixed array, since a signal handler reads it. A child that finds no room still ends with us,
// a moment later, through its lifeline.
std::array<std::atomic<pid_t>, 1024> living_children;

void replace_entry(pid_t from, pid_t to) {
  for (std::atomic<pid_t>& entry : living_children) {
    pid_t expected = from;
    if (entry.compare_exchange_strong(expected, to)) return;
  }
}

// Reaps the child, and any orphans of its group that we have adopted.
void collect(pid_t child) {
  remove_openmp_marker(child);
  for (const pid_t whom : {child, -child}) {
    while (waitpid(whom, nullptr, 0) > 0 || errno == EINTR) {
    }
  }
}

}  // namespace

std::string Exit::describe() const {
  static const std::map<int, const char*> names{
      {SIGABRT, "SIGABRT"}, {SIGBUS, "SIGBUS"},   {SIGFPE, "SIGFPE"},   {SIGILL, "SIGILL"},
      {SIGINT, "SIGINT"},   {SIGKILL, "SIGKILL"}, {SIGSEGV, "SIGSEGV"}, {SIGTERM, "SIGTERM"}};
  if (signal == 0) return fmt::format("exited with status {}", code);
  if (names.contains(signal)) return fmt::format("was killed by {}", names.at(signal));
  return fmt::format("was killed by signal {}", signal);
}

ChildProcess::ChildProcess(const std::vector<std::string>& command,
                           const DescriptorMap& descriptors) {
  // Copied to 10 or above first, so that no dup2 overwrites a descriptor that is still needed.
  std::vector<Descriptor> moved;
  moved.reserve(descriptors.size());
  for (const auto& [ours, theirs] : descriptors) {
    moved.emplace_back(checked(fcntl(ours, F_DUPFD_CLOEXEC, 10), "cannot copy a descriptor"));
  }
  std::vector<std::string> words = command;
  std::vector<char*> arguments(words.size() + 1, nullptr);
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  for (std::size_t i = 0; i < moved.size(); ++i) {
    posix_spawn_file_actions_adddup2(&actions, moved[i].get(), descriptors[i].second);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  const int error =
      posix_spawnp(&id_, arguments[0], &actions, &attributes, arguments.data(), environment());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    throw std::system_error(error, std::generic_category(), "cannot start " + command.at(0));
  replace_entry(0, id_);
}

ChildProcess::ChildProcess(pid_t child) : id_(child) { replace_entry(0, id_); }

ChildProcess::~ChildProcess() {
  kill(-id_, SIGKILL);
  kill(id_, SIGKILL);  // In case it has left its group.
  // It is reaped only once it is off the list, so that a signal handler never kills a stranger.
  static_cast<void>(wait(std::chrono::seconds(5)));
  replace_entry(id_, 0);
  collect(id_);
}

std::optional<Exit> ChildProcess::wait(std::chrono::milliseconds timeout) const {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  constexpr std::chrono::microseconds kLongestPause(10'000);
  for (std::chrono::microseconds pause(50);; pause = std::min(pause + pause / 4, kLongestPause)) {
    // WNOWAIT keeps the number ours, so that killing its group later hits no stranger.
    siginfo_t info{};
    if (waitid(P_PID, id_, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid == id_) {
      return info.si_code == CLD_EXITED ? Exit{info.si_status, 0} : Exit{0, info.si_status};
    }
    if (std::chrono::steady_clock::now() >= deadline) return std::nullopt;
    std::this_thread::sleep_for(pause);
  }
}

std::optional<std::string> output_of(const std::vector<std::string>& command) {
  try {
    const Descriptor output = make_shared_file();
    const Descriptor chatter = make_shared_file();
    const ChildProcess process(command, {{output.get(), 1}, {chatter.get(), 2}});
    const std::optional<Exit> exit = process.wait(std::chrono::minutes(1));
    if (!exit || !exit->is_success()) return std::nullopt;
    std::string text(1U << 16U, ' ');
    text.resize(std::max<ssize_t>(pread(output.get(), text.data(), text.size(), 0), 0));
    return text;
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

void remove_openmp_marker(pid_t process) {
  std::array<char, 64> name{};  // A signal handler may not allocate.
  std::snprintf(name.data(), name.size(), "/__KMP_REGISTERED_LIB_%d_%u", process, getuid());
  shm_unlink(name.data());
}

void kill_all_children() {
  for (const std::atomic<pid_t>& entry : living_children) {
    const pid_t child = entry.load();
    if (child == 0) continue;
    kill(-child, SIGKILL);
    kill(child, SIGKILL);
    collect(child);
  }
}

}  // namespace ctc
