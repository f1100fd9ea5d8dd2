#pragma once

#include <functional>
#include <set>

#include "fuzz/deadline.h"
#include "fuzz/lab.h"

namespace ctc {

// A shrink's limits. They count work and not time, so that the result repeats; the deadline is a
// safety net.
struct ShrinkLimits {
  std::size_t calls = 150'000;  // With their predecessors.
  std::size_t attempts = 2000;
  std::size_t cells = 60'000'000;  // See Problem::cells.
  Deadline deadline;
};

// The simplest sequence so far that shows a fault, and the means to try a simpler one.
class Search {
 public:
  // `wanted` may turn down a candidate that shows the fault, to keep away from another one.
  Search(Lab& lab, Lab::Conditions conditions, Sequence start, Observation seen,
         ShrinkLimits limits, std::function<bool(const Observation&)> wanted);

  [[nodiscard]] const Sequence& best() const { return best_; }
  [[nodiscard]] const Observation& observation() const { return seen_; }
  [[nodiscard]] std::size_t successes() const { return successes_; }
  [[nodiscard]] bool exhausted() const;

  // Takes `candidate` if it is simpler, and still shows the fault.
  bool attempt(Sequence candidate);

 private:
  Lab& lab_;
  Lab::Conditions conditions_;
  Sequence best_;
  Observation seen_;
  ShrinkLimits left_;
  std::function<bool(const Observation&)> wanted_;
  std::set<std::size_t> tried_;
  std::size_t successes_ = 0;
  double least_severity_ = 0;
};

}  // namespace ctc
