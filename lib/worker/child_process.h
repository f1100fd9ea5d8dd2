#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace ctc {

struct Exit {
  int code = 0;
  int signal = 0;  // 0 if it exited by itself.

  [[nodiscard]] std::string describe() const;  // "was killed by SIGSEGV"
};

// Each pair is one of our descriptors and its number in a child, below 10.
using DescriptorMap = std::vector<std::pair<int, int>>;

// A process in a group of its own, which is killed with all that it started when this goes.
class ChildProcess {
 public:
  // Standard input is empty. Throws std::system_error if the program cannot be started.
  ChildProcess(const std::vector<std::string>& command, const DescriptorMap& descriptors);
  // Takes over a child that already leads its group.
  explicit ChildProcess(pid_t child);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  [[nodiscard]] pid_t id() const { return id_; }

  // How it ended, or nothing if it is still running after `patience`.
  [[nodiscard]] std::optional<Exit> wait(std::chrono::milliseconds patience) const;

 private:
  pid_t id_ = 0;
};

// Makes SIGINT, SIGTERM, SIGHUP and SIGPIPE kill and collect every child before they end us.
void kill_children_on_signals();

// From now on, a first SIGINT or SIGTERM only sets pending_signal(), so that work can be wound up.
void defer_first_signal();
[[nodiscard]] int pending_signal();
// If a signal is pending, ends the program with it, as if it had not been deferred.
void obey_pending_signal();

}  // namespace ctc
