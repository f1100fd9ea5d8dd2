#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "judge/result.h"
#include "runner/worker_pool.h"

namespace ctc {

// One call to make and to judge.
struct Trial {
  Reference* reference;
  CallFields fields;

  [[nodiscard]] Request request() const { return {&reference->problem(), fields}; }
};

// Takes calls on one backend to their results, with the further calls that make a result
// trustworthy: a repeat, a rerun in a fresh worker, and a wrong sample on its own.
class Examiner {
 public:
  // `policy` must outlive this, and the results.
  Examiner(BackendSpec spec, Seconds timeout, const Policy& policy)
      : pool_(std::move(spec), timeout), policy_(policy) {}

  [[nodiscard]] const BackendStatus& backend() const { return pool_.status(); }
  [[nodiscard]] Oracle oracle() const { return pool_.spec().oracle; }
  [[nodiscard]] Call usual_call() const {
    return backend().info ? backend().info->conventions.usual_call : Call{};
  }

  // The result of a trial that cannot even be handed to the backend.
  [[nodiscard]] std::optional<Result> refuse(const Trial& trial) const;

  // One result for each trial. If there are `earlier` calls, each trial follows them in a worker
  // of its own.
  [[nodiscard]] std::vector<Result> examine(std::span<const Trial> trials,
                                            std::span<const Request> earlier = {});

  // A result for each death of a worker that no case is to blame for, since this was last asked.
  [[nodiscard]] std::vector<Result> take_incidents();

 private:
  [[nodiscard]] Hearing hearing(const Trial& trial) const {
    return {backend(), *trial.reference, trial.fields, policy_};
  }
  [[nodiscard]] Outcome run_fresh(const Trial& trial);
  [[nodiscard]] Result examine_after(std::span<const Request> earlier, const Trial& trial);
  [[nodiscard]] Result follow_up(const Trial& trial, const Outcome& outcome);
  [[nodiscard]] Result blame_crash(const Trial& trial, const Outcome& outcome);
  [[nodiscard]] Result blame_divergence(const Trial& trial, Result result,
                                        std::size_t earlier_calls);
  void try_sample_alone(const Trial& trial, Result& result);
  void add_incident(const Outcome& outcome, const std::string& circumstances);

  WorkerPool pool_;
  const Policy& policy_;
  std::set<std::string> confirmed_;  // Signatures that a fresh worker has shown too.
  std::vector<Result> incidents_;
};

}  // namespace ctc
