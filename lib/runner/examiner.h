#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "runner/testbed.h"

namespace ctc {

// Takes calls on one backend to their results, with the further calls that make a result
// trustworthy: a repeat, a rerun in a fresh worker, and a wrong sample on its own.
class Examiner {
 public:
  Examiner(const BackendSpec& spec, const Rules& rules) : bed_(spec, rules) {}

  [[nodiscard]] Testbed& testbed() { return bed_; }

  // One result for each trial. If there are `earlier` calls, each trial follows them in a worker
  // of its own.
  [[nodiscard]] std::vector<Result> examine(std::span<const Trial> trials,
                                            std::span<const Request> earlier = {});

  // The result of one trial in a worker of its own.
  [[nodiscard]] Result examine_fresh(const Trial& trial, std::span<const Request> earlier = {});

  // A result for each death of a worker that no case is to blame for, since this was last asked.
  [[nodiscard]] std::vector<Result> take_incidents();

 private:
  [[nodiscard]] Result follow_up(const Trial& trial, const Outcome& outcome);
  [[nodiscard]] Result blame_crash(const Trial& trial, const Outcome& outcome);
  [[nodiscard]] Result blame_divergence(const Trial& trial, Result result,
                                        std::size_t earlier_calls);
  void try_sample_alone(const Trial& trial, Result& result);

  Testbed bed_;
  std::set<std::string> confirmed_;  // Signatures that a fresh worker has shown too.
  std::vector<Result> incidents_;
};

}  // namespace ctc
