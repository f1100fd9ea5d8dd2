#include "judge/reference.h"

#include <algorithm>
#include <array>

#include "cpu/arbitrary_precision.h"
#include "cpu/fast.h"
#include "cpu/plain.h"
#include "judge/finding.h"

namespace ctc {
namespace {

// Up to about a millisecond. Beyond that, plain float64 gives the first opinion.
bool is_cheap_in_mpfr(const Problem& problem) {
  const Shape& shape = problem.shape;
  return shape.frames * shape.batch * (8 * shape.classes + 2 * problem.longest_label()) <= 4000;
}

}  // namespace

const Evaluation& Reference::answer() {
  if (answer_) return *answer_;
  const bool exact = oracle_ == Oracle::independent && is_cheap_in_mpfr(problem_);
  from_mpfr_.assign(problem_.shape.batch, exact);
  scales_.resize(problem_.shape.batch);
  if (oracle_ == Oracle::fast)
    return answer_.emplace(evaluate_fast(problem_, {.threads = threads_}));
  return answer_.emplace(exact ? evaluate_mpfr(problem_)
                               : evaluate_plain(problem_, Dtype::float64, Dtype::float64));
}

const SampleScale& Reference::scale(std::size_t sample) {
  const double loss = answer().loss[sample];
  if (!scales_[sample]) scales_[sample] = measure_sample(problem_, sample, loss);
  return *scales_[sample];
}

double Reference::plain_error(std::size_t sample, const Precision& precision) {
  const auto [entry, is_new] =
      plain_errors_.try_emplace({sample, precision.arithmetic, precision.softmax}, 0);
  if (!is_new) return entry->second;
  // Against plain float64 itself the error would be nil.
  if (oracle_ == Oracle::independent) consult_mpfr(sample);
  const Evaluation plain = evaluate_plain(select_samples(problem_, std::array{sample}),
                                          precision.arithmetic, precision.softmax);
  const std::vector<double>& right = answer().gradient;
  const std::size_t classes = problem_.shape.classes;
  for (std::size_t t = 0; t < problem_.real_frames(sample); ++t) {
    for (std::size_t c = 0; c < classes; ++c) {
      const Mismatch element{plain.gradient[t * classes + c],
                             right[problem_.shape.offset(t, sample) + c]};
      entry->second = std::max(entry->second, element.error());
    }
  }
  return entry->second;
}

bool Reference::consult_mpfr(std::size_t sample) {
  static_cast<void>(answer());
  if (from_mpfr_[sample]) return false;
  from_mpfr_[sample] = true;
  scales_[sample].reset();
  replace_sample(problem_.shape, sample,
                 evaluate_mpfr(select_samples(problem_, std::array{sample})), *answer_);
  return true;
}

}  // namespace ctc
