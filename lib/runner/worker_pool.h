#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runner/backend_catalog.h"
#include "worker/fork_server.h"
#include "worker/worker.h"

namespace ctc {

// The workers of one backend: one that lives long, and others that are thrown away after use.
class WorkerPool {
 public:
  // Starts the long-lived worker. If that fails, status() says why.
  WorkerPool(BackendSpec spec, const Patience& patience);

  [[nodiscard]] const BackendSpec& spec() const { return spec_; }
  [[nodiscard]] const BackendStatus& status() const { return status_; }

  // Runs one or more from the front of `requests` on the long-lived worker, which is replaced
  // when it is lost. They must be valid: an invalid call may corrupt the heap, and kill a later
  // one.
  [[nodiscard]] std::vector<Outcome> run_some(std::span<const Request> requests);

  // Runs `requests` in a new worker, and throws that away. Returns the last outcome, which is
  // that of an earlier call if it left the worker unusable.
  [[nodiscard]] Outcome run_fresh(std::span<const Request> requests);

  // The next call of run_some gets a new worker.
  void retire_long_lived() { long_lived_.reset(); }
  void set_patience(const Patience& patience) { patience_ = patience; }

  // The deaths of workers that had not yet started, since the last time that this was asked.
  [[nodiscard]] std::vector<Outcome> take_failed_starts() {
    return std::exchange(failed_starts_, {});
  }

 private:
  [[nodiscard]] std::unique_ptr<Worker> launch();
  [[nodiscard]] std::unique_ptr<Worker> start_worker();
  [[nodiscard]] std::vector<Outcome> run_on(std::unique_ptr<Worker>& worker,
                                            std::span<const Request> requests);

  BackendSpec spec_;
  Patience patience_;
  BackendStatus status_;
  std::shared_ptr<ForkServer> fork_server_;
  bool forks_work_ = true;
  std::unique_ptr<Worker> long_lived_;
  std::vector<Outcome> failed_starts_;
};

}  // namespace ctc
