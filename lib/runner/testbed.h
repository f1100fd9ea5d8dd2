#pragma once

#include <optional>

#include "judge/result.h"
#include "runner/worker_pool.h"

namespace ctc {

// One call to make and to judge.
struct Trial {
  Reference* reference;
  CallFields fields;

  [[nodiscard]] Request request() const { return {&reference->problem(), fields}; }
};

// How results are reached. It must outlive the testbeds that use it, and their results.
struct Rules {
  Policy policy;
  std::optional<BackendSpec> baseline;  // Findings that it shares are inherited.
  Patience patience;
};

// One backend's workers, and the judging of what they return. For one thread.
class Testbed {
 public:
  Testbed(const BackendSpec& spec, const Rules& rules);

  [[nodiscard]] WorkerPool& pool() { return pool_; }
  [[nodiscard]] const BackendStatus& backend() const { return pool_.status(); }
  [[nodiscard]] Oracle oracle() const { return pool_.spec().oracle; }
  [[nodiscard]] const Policy& policy() const { return policy_; }
  [[nodiscard]] Call resolve(const CallFields& fields) const {
    return resolve_call(fields, backend().usual_call());
  }
  [[nodiscard]] bool is_invalid(const Trial& trial) const;

  // The result of a trial that cannot even be handed to the backend.
  [[nodiscard]] std::optional<Result> refuse(const Trial& trial) const;

  [[nodiscard]] Hearing hearing(const Trial& trial);
  [[nodiscard]] Result assess(const Trial& trial, const Outcome& outcome) {
    return hearing(trial).assess(outcome);
  }

  // The trial's outcome in a new worker, after the `earlier` calls. If one of those leaves the
  // worker unusable, the trial counts as having lost it.
  [[nodiscard]] Outcome run_fresh(const Trial& trial, std::span<const Request> earlier = {});
  [[nodiscard]] Outcome run_shared(const Trial& trial);

  // The result for a worker's death that no case is to blame for.
  [[nodiscard]] Result incident(const Outcome& outcome, const std::string& circumstances) const;
  // One for each worker that died while starting, since this was last asked.
  [[nodiscard]] std::vector<Result> take_failed_starts();

 private:
  void mark_inherited(const Trial& trial, const Outcome& own, std::vector<Finding>& findings);

  WorkerPool pool_;
  const Policy& policy_;
  std::optional<WorkerPool> baseline_;
};

}  // namespace ctc
