#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>

#include "base/descriptor.h"
#include "contract/outcome.h"
#include "worker/child_process.h"
#include "worker/deadline.h"
#include "worker/last_output.h"

namespace ctc {

// Starts a worker's process with these descriptors.
using Launch = std::function<std::unique_ptr<ChildProcess>(const DescriptorMap&)>;

// A worker died, hung or broke the protocol, or we stopped waiting for it.
class WorkerLost : public std::runtime_error {
 public:
  WorkerLost(Ending how, const std::string& what_happened, const std::string& last_output = "",
             bool by_sigkill = false)
      : std::runtime_error(what_happened + last_output),
        ending(how),
        death(how == Ending::crashed ? what_happened : ""),
        killed(by_sigkill) {}

  Ending ending;
  std::string death;  // See Outcome.
  bool killed;
};

// A worker's process and the lines to it. Nothing that the worker does can block us for longer
// than a timeout, or make us hold more than a bounded amount of its text.
class Connection {
 public:
  Connection(const Launch& launch, const Descriptor& shared_memory);

  // Queues a message. It is sent while `receive` waits, so that neither side can stall the other.
  void post(const std::string& message) { unsent_ += message; }

  // Lets the worker get on for a while, unless a message has come already. Waking for each of many
  // quick replies would cost both processes more than the calls do.
  void let_work(Seconds pause);

  // The next message. Throws WorkerLost, which is `skipped` if `give_up` passed first.
  [[nodiscard]] std::string receive(Seconds timeout, const Deadline& give_up);

  // Throws WorkerLost, with the last lines that the worker printed.
  [[noreturn]] void lose(Ending how, const std::string& what_happened, bool by_sigkill = false);

 private:
  void send_some();
  bool receive_some();  // False once the worker has hung up.
  bool read_output();   // False if there was none.

  Descriptor socket_;
  Descriptor output_;
  Descriptor lifeline_;
  std::unique_ptr<ChildProcess> process_;
  std::string unsent_;
  std::string received_;
  LastOutput last_output_;
};

}  // namespace ctc
