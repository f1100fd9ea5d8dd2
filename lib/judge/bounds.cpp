#include "judge/bounds.h"

#include <algorithm>
#include <cmath>

#include "case/input_kinds.h"
#include "cpu/scans.h"

namespace ctc {
namespace {

double roundoff(Dtype dtype) { return format_of(dtype).unit_roundoff; }

// The roundoff of a step that is narrower than the arithmetic; 0 for one that is not.
double extra_roundoff(Dtype dtype, const Precision& precision) {
  return roundoff(dtype) > roundoff(precision.arithmetic) ? roundoff(dtype) : 0;
}

// A frame's error, in roundings, from a narrow sum of exponentials, its log, and the entropy of
// the paths.
double narrow_frame_roundings(const SampleScale& scale) { return 2 + std::log(scale.classes); }

// The worst error in a path's log-weight.
double drift(const SampleScale& scale, const Precision& precision) {
  return 2 * roundoff(precision.arithmetic) * (scale.frames + 16) * (scale.loss + 4) +
         2 * extra_roundoff(precision.softmax, precision) *
             (scale.loss + scale.frames * narrow_frame_roundings(scale) + scale.peak_sum);
}

// The worst error in the log of a large softmax.
double softmax_drift(const SampleScale& scale, const Precision& precision) {
  return 2 * roundoff(precision.arithmetic) * (scale.classes + scale.peak_norm) +
         2 * extra_roundoff(precision.softmax, precision) *
             (narrow_frame_roundings(scale) + scale.peak_max);
}

// A gradient's relative error from narrow outputs, and from input that is not quite normalised.
double in_outputs(const SampleScale& scale, const Precision& precision) {
  return 2 * (extra_roundoff(precision.gradient, precision) +
              extra_roundoff(precision.loss, precision) + scale.defect);
}

// Subnormal halves keep their last place. Wider types are often flushed to zero.
double underflow(Dtype dtype) {
  const FloatFormat& format = format_of(dtype);
  return format.smallest_normal * (dtype == Dtype::float16 ? 2 * format.unit_roundoff : 1);
}

}  // namespace

SampleScale measure_sample(const Problem& problem, std::size_t sample, double loss) {
  SampleScale scale{.frames = static_cast<double>(problem.real_frames(sample)),
                    .classes = static_cast<double>(problem.shape.classes),
                    .loss = std::abs(loss)};
  for (std::size_t t = 0; t < problem.real_frames(sample); ++t) {
    const auto [high, low] = find_extremes(problem.frame(t, sample));
    scale.peak_sum += std::abs(high);
    scale.peak_norm += high * high;
    scale.peak_max = std::max(scale.peak_max, std::abs(high));
    scale.widest_gap = std::max(scale.widest_gap, high - low);
  }
  scale.peak_norm = std::sqrt(scale.peak_norm);
  const double defect = summed_defect(problem, sample);
  if (problem.kind == InputKind::scores) {
    scale.loss += 2 * defect;  // At least the normalised loss plus the defect.
  } else {
    scale.defect = defect;
  }
  return scale;
}

double loss_bound(const SampleScale& scale, const Precision& precision) {
  return drift(scale, precision) +
         2 * roundoff(precision.arithmetic) * (scale.frames * scale.classes + scale.peak_sum) +
         2 * extra_roundoff(precision.loss, precision) * scale.loss + underflow(precision.loss) +
         2 * scale.defect;
}

bool may_lose_paths(const SampleScale& scale, const Precision& precision) {
  const double most = scale.loss + loss_bound(scale, precision);
  return std::min(most, scale.widest_gap + std::log(scale.classes)) >
         format_of(precision.softmax).largest;
}

bool may_overflow(const SampleScale& scale, const Precision& precision) {
  const double most = scale.loss + loss_bound(scale, precision);
  return most > format_of(precision.loss).largest ||
         most > format_of(precision.arithmetic).largest || may_lose_paths(scale, precision);
}

double gradient_factor(const SampleScale& scale, const Precision& precision,
                       const Witness& witness) {
  const double u = roundoff(precision.arithmetic);
  // Roundings add up as a random walk, except for those of equal terms, and of terms near 0.
  const double steps =
      std::max(4 * std::sqrt(scale.frames), std::min(4 * witness.repeats, scale.frames / 2));
  const double expected = u * scale.loss * (32 + steps) + 8 * u * (scale.frames + 16);
  // Backends differ in how often they round a narrow softmax.
  const double witnessed = has_narrow_softmax(precision)
                               ? std::max(kImpreciseGradient, 32 * witness.log_error)
                               : 6 * witness.log_error;
  const double along_paths = std::min(drift(scale, precision), std::max(expected, witnessed));
  return std::expm1(along_paths + softmax_drift(scale, precision)) + in_outputs(scale, precision);
}

double softmax_factor(const SampleScale& scale, const Precision& precision) {
  // The constant is for a fast exponential.
  return std::expm1(32 * roundoff(precision.arithmetic) + softmax_drift(scale, precision)) +
         in_outputs(scale, precision);
}

double gradient_slack(const SampleScale& scale, const Precision& precision, double upstream) {
  // The softmax's backward pass sums one underflow from each class.
  const double floor =
      (scale.classes + 2) * std::max({underflow(precision.gradient), underflow(precision.softmax),
                                      underflow(precision.arithmetic), underflow(precision.loss)});
  return floor + 4 * roundoff(precision.arithmetic) * std::abs(upstream);
}

bool has_narrow_softmax(const Precision& precision) {
  return extra_roundoff(precision.softmax, precision) > 0;
}

}  // namespace ctc
