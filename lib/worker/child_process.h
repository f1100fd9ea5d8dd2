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

  [[nodiscard]] bool is_success() const { return code == 0 && signal == 0; }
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

  // How it ended, or nothing if it is still running after `timeout`.
  [[nodiscard]] std::optional<Exit> wait(std::chrono::milliseconds timeout) const;

 private:
  pid_t id_ = 0;
};

// The first 64 KiB that a quick command prints. Nothing if it cannot start, fails, or takes over a
// minute.
[[nodiscard]] std::optional<std::string> output_of(const std::vector<std::string>& command);

// LLVM's and Intel's OpenMP make a file in /dev/shm as they start, and remove it only at a clean
// exit. So a child's is removed once it has ended. A worker also removes its own as soon as it has
// started, in case the main program is killed.
void remove_openmp_marker(pid_t process);

// Kills and collects them, with their groups. Safe in a signal handler.
void kill_all_children();

}  // namespace ctc
