#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

#include "case/problem.h"

// Every evaluator takes a valid problem whose input is logits, log_probs or scores (see
// case/input_kinds.h) and gives an Evaluation. The reference has three, which share no recursion
// code and so check each other: enumeration.h, arbitrary_precision.h and fast.h.

namespace ctc {

// Each sample's own loss, and the gradient of that loss, before any reduction or zero_infinity.
// Padded frames and infeasible samples (loss +inf) have a zero gradient. A sample with a real
// frame that has no softmax has no right answer: its loss and its real frames' gradient are NaN.
struct Evaluation {
  std::vector<double> loss;      // [batch]
  std::vector<double> gradient;  // [frames][batch][classes]; empty if it was not asked for.
};

// What the whole call returns: zero_infinity, the reduction and the upstream gradient applied.
[[nodiscard]] Evaluation reduce(const Problem& problem, Evaluation per_sample);

// Whether each of the sample's real frames has a softmax.
[[nodiscard]] bool has_right_answer(const Problem& problem, std::size_t sample);

// Sets the gradient of the sample's real frames.
void fill_gradient(const Problem& problem, std::size_t sample, double value,
                   std::vector<double>& gradient);

// Overwrites one sample of `whole` with `alone`, the evaluation of a batch of that sample only.
void replace_sample(const Shape& shape, std::size_t sample, const Evaluation& alone,
                    Evaluation& whole);

// Runs `evaluate_sample(sample, gradient)` on each sample that has a right answer. It returns the
// loss, and adds to a zeroed gradient.
template <class EvaluateSample>
[[nodiscard]] Evaluation evaluate_each_sample(const Problem& problem,
                                              EvaluateSample evaluate_sample) {
  Evaluation result{std::vector(problem.shape.batch, kNan), std::vector(problem.shape.size(), 0.0)};
  for (std::size_t n = 0; n < problem.shape.batch; ++n) {
    if (has_right_answer(problem, n)) result.loss[n] = evaluate_sample(n, result.gradient);
    if (std::isfinite(result.loss[n])) continue;
    fill_gradient(problem, n, std::isnan(result.loss[n]) ? kNan : 0, result.gradient);
  }
  return result;
}

}  // namespace ctc
