#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "worker/child_process.h"
#include "worker/deadline.h"

// Loading a framework takes seconds, and each invalid call and suspect crash needs a new worker.
// A fork server is a worker's program that has loaded its libraries and done nothing else: it has
// made no backend, thread or CUDA context. A copy of it is as fresh as a new process, at a
// twentieth of the cost.

namespace ctc {

// The server gave no worker. It may still have made one, so the descriptors that it was sent must
// be closed, not given to another worker.
struct ForkFailed : std::exception {};

// The main program's side.
class ForkServer {
 public:
  explicit ForkServer(const std::vector<std::string>& command);

  // One server for each command, for as long as anyone holds it, however many jobs there are.
  [[nodiscard]] static std::shared_ptr<ForkServer> shared(const std::vector<std::string>& command);

  // A new worker, as our own child. Throws ForkFailed. Thread-safe.
  [[nodiscard]] std::unique_ptr<ChildProcess> fork_worker(const DescriptorMap& descriptors,
                                                          const Deadline& give_up);

 private:
  [[nodiscard]] std::unique_ptr<ChildProcess> ask_for_worker(const DescriptorMap& descriptors,
                                                             const Deadline& give_up);

  std::mutex mutex_;
  std::atomic<bool> failed_ = false;
  Descriptor socket_;
  std::unique_ptr<ChildProcess> process_;
};

// The worker's side. Returns at once unless this process was started as a fork server, and then
// only in the copies.
void serve_forks_if_asked();

}  // namespace ctc
