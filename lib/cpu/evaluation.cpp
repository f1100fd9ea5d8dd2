#include "cpu/evaluation.h"

#include <algorithm>

namespace ctc {

Evaluation reduce(const Problem& problem, Evaluation per_sample) {
  const Shape& shape = problem.shape;
  long double total = 0;
  for (std::size_t n = 0; n < shape.batch; ++n) {
    double& loss = per_sample.loss[n];
    if (problem.zero_infinity && loss == kInfinity) loss = 0;
    total += static_cast<long double>(loss) * problem.weight(n);
    const double upstream = problem.upstream(n);
    if (upstream == 1 || per_sample.gradient.empty()) continue;
    for (std::size_t t = 0; t < problem.real_frames(n); ++t) {
      double* row = per_sample.gradient.data() + shape.offset(t, n);
      for (std::size_t c = 0; c < shape.classes; ++c) row[c] *= upstream;
    }
  }
  if (problem.reduction == Reduction::mean && shape.batch == 0) {
    total = kNan;
  }
  if (problem.reduction != Reduction::none) per_sample.loss = {static_cast<double>(total)};
  return per_sample;
}

bool has_right_answer(const Problem& problem, std::size_t sample) {
  for (std::size_t t = 0; t < problem.real_frames(sample); ++t) {
    if (!has_softmax(problem.frame(t, sample))) return false;
  }
  return true;
}

void fill_gradient(const Problem& problem, std::size_t sample, double value,
                   std::vector<double>& gradient) {
  for (std::size_t t = 0; t < problem.real_frames(sample); ++t)
    std::fill_n(gradient.data() + problem.shape.offset(t, sample), problem.shape.classes, value);
}

void replace_sample(const Shape& shape, std::size_t sample, const Evaluation& alone,
                    Evaluation& whole) {
  whole.loss[sample] = alone.loss.at(0);
  if (whole.gradient.empty()) return;
  for (std::size_t t = 0; t < shape.frames; ++t) {
    std::copy_n(alone.gradient.data() + t * shape.classes, shape.classes,
                whole.gradient.data() + shape.offset(t, sample));
  }
}

}  // namespace ctc
