#include "judge/witness.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "cpu/forward_backward.h"
#include "cpu/plain.h"
#include "judge/finding.h"

namespace ctc {
namespace {

double plain_log_error(const Problem& alone, const SampleGradient& right,
                       const Precision& precision) {
  const Evaluation plain = evaluate_plain(alone, precision.arithmetic, precision.softmax);
  const std::size_t classes = alone.shape.classes;
  double largest = 0;
  for (std::size_t t = 0; t < alone.real_frames(0); ++t) {
    double in_element = 0;
    double surplus = 0;  // Of the frame's posteriors, over 1.
    for (std::size_t c = 0; c < classes; ++c) {
      const Mismatch element{plain.gradient[t * classes + c], right.frame(t)[c]};
      in_element = std::max(in_element, element.error());
      surplus += element.expected - element.value;
    }
    // Posteriors that vanish are off by less than 1, so only their sum shows by what factor.
    const double in_sum = surplus > -1 ? std::abs(std::log1p(surplus)) : kInfinity;
    // A narrow softmax has an error of its own in that sum.
    largest =
        std::max({largest, std::log1p(in_element), has_narrow_softmax(precision) ? 0 : in_sum});
  }
  return largest;
}

// See Witness::repeats. It takes the log-prob of each frame's class with the lowest gradient, and
// counts those within `grain` as equal, since they round alike.
double count_repeats(const Problem& alone, const SampleGradient& right, double grain) {
  std::map<double, double> counts;
  for (std::size_t t = 0; t < alone.real_frames(0); ++t) {
    const std::span gradient(right.frame(t), alone.shape.classes);
    const auto owed = std::ranges::min_element(gradient) - gradient.begin();
    const std::vector<double> log_probs =
        LogDomain<double>{}.weights(alone.frame(t, 0), alone.kind != InputKind::scores);
    const double grains = std::round(log_probs[owed] / grain);
    if (grains != 0 && std::isfinite(grains)) ++counts[grains];
  }
  double squares = 0;
  for (const auto& [grains, count] : counts) squares += count * count;
  return std::sqrt(squares);
}

}  // namespace

Witness take_witness(const Problem& alone, const SampleGradient& right, const SampleScale& scale,
                     const Precision& precision) {
  const double grain = format_of(precision.arithmetic).unit_roundoff * (scale.loss + 4) / 4;
  return {plain_log_error(alone, right, precision), count_repeats(alone, right, grain)};
}

}  // namespace ctc
