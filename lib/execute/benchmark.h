#pragma once

#include <deque>
#include <vector>

#include "execute/executor.h"

namespace ctc {

struct BenchShape {
  Shape shape;
  std::size_t label_length = 0;
};

// Of the softmax, the loss and the gradient, in seconds.
struct Timing {
  double median = 0;
  double lower_quartile = 0;
  double upper_quartile = 0;
  std::size_t samples = 0;
};

struct BenchEntry {
  Result check;                  // Of the call that is then timed.
  std::optional<Timing> timing;  // None for a call that did not run, or was wrong.
};

// One entry for each backend. They take turns, for about `time` in all, so that other load on
// the machine slows all alike.
[[nodiscard]] std::vector<BenchEntry> bench(const BenchShape& size, std::deque<Executor>& executors,
                                            const CallFields& fields, Seconds time);

}  // namespace ctc
