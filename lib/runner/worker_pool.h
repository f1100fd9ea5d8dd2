#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runner/backend_catalog.h"
#include "worker/worker.h"

namespace ctc {

// The workers of one backend: one that lives long, and others that are thrown away after use.
class WorkerPool {
 public:
  // Starts the long-lived worker. If that fails, status() says why.
  WorkerPool(BackendSpec spec, Seconds timeout);

  [[nodiscard]] const BackendSpec& spec() const { return spec_; }
  [[nodiscard]] const BackendStatus& status() const { return status_; }

  // Runs one or more from the front of `requests` on the long-lived worker, which is replaced
  // when it is lost. They must be valid: an invalid call may corrupt the heap, and kill a later
  // one.
  [[nodiscard]] std::vector<Outcome> run_some(std::span<const Request> requests);

  // Runs `requests` in a new worker, and throws that away. Stops at a call that makes it unusable.
  [[nodiscard]] std::vector<Outcome> run_fresh(std::span<const Request> requests);

  // The deaths of workers that had not yet started, since the last time that this was asked.
  [[nodiscard]] std::vector<Outcome> take_failed_starts() {
    return std::exchange(failed_starts_, {});
  }

 private:
  [[nodiscard]] std::unique_ptr<Worker> start_worker();
  [[nodiscard]] std::vector<Outcome> run_on(std::unique_ptr<Worker>& worker,
                                            std::span<const Request> requests);

  BackendSpec spec_;
  Seconds timeout_;
  BackendStatus status_;
  std::unique_ptr<Worker> long_lived_;
  std::vector<Outcome> failed_starts_;
};

}  // namespace ctc
