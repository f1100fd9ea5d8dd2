#include <algorithm>
#include <cmath>

#include "cpu/scans.h"
#include "judge/value_checks.h"

namespace ctc {
namespace {

// The values that one loss may take.
struct Allowed {
  double expected = 0;  // NaN if there is no right answer.
  double bound = 0;
  double least_sensible = 0;  // Below it, a value within the bound still earns a warning.
  bool may_overflow = false;
  bool may_be_nan = false;
  bool is_floor = false;  // Any larger value will do.
  // False if the bound also allows for a convention, which keeps the error out of BoundUse.
  bool only_rounding = true;
  bool is_declared = false;  // `expected` rests on the backend's stand-in for an infinite loss.
};

// If log-weights can overflow to +inf, a log-domain sum computes inf - inf, so a NaN is excused.
// Normalised input can only reach -inf, which such a sum must handle.
bool weights_may_reach_infinity(const Problem& problem, std::size_t n, const Precision& precision) {
  double most = 0;
  for (std::size_t t = 0; t < problem.real_frames(n); ++t)
    most += std::max(0.0, find_extremes(problem.frame(t, n)).high);
  return most > format_of(precision.arithmetic).largest;
}

Allowed allowed_for_sample(Reference& reference, std::size_t n, const Conventions& conventions,
                           const Precision& precision) {
  const Problem& problem = reference.problem();
  const double loss = reference.losses()[n];
  if (std::isnan(loss)) return {loss};
  if (std::isinf(loss)) {
    if (problem.zero_infinity) return {};
    return {.expected = conventions.infeasible_loss,
            .bound = conventions.infeasible_slack,
            .is_floor = conventions.infeasible_is_floor,
            .only_rounding = false,
            .is_declared = std::isfinite(conventions.infeasible_loss)};
  }
  const SampleScale& scale = reference.scale(n);
  const bool scores = problem.kind == InputKind::scores;
  return {.expected = loss,
          .bound = loss_bound(scale, precision),
          .least_sensible = scores ? -kInfinity : -2 * scale.defect,
          .may_overflow = may_overflow(scale, precision),
          .may_be_nan = scores && weights_may_reach_infinity(problem, n, precision),
          .is_floor = !scores && may_lose_paths(scale, precision)};
}

Allowed allowed_for_batch(Reference& reference, const Conventions& conventions,
                          const Precision& precision) {
  const Problem& problem = reference.problem();
  Allowed total;
  long double sum = 0;
  double magnitude = 0;
  for (std::size_t n = 0; n < problem.shape.batch; ++n) {
    const Allowed part = allowed_for_sample(reference, n, conventions, precision);
    const double weight = problem.weight(n);
    const bool may_vanish = part.may_overflow && problem.zero_infinity;
    sum += static_cast<long double>(weight) * part.expected;
    magnitude += weight * std::abs(part.expected);
    total.bound += weight * (part.bound + (may_vanish ? std::abs(part.expected) : 0));
    total.only_rounding = total.only_rounding && part.only_rounding && !may_vanish;
    total.may_be_nan = total.may_be_nan || part.may_be_nan;
    total.is_floor = total.is_floor || part.is_floor;
    total.is_declared = total.is_declared || part.is_declared;
    total.least_sensible += weight * part.least_sensible;
    total.may_overflow = total.may_overflow || (part.may_overflow && !problem.zero_infinity);
  }
  const auto batch = static_cast<double>(problem.shape.batch);
  const bool mean = problem.reduction == Reduction::mean;
  total.expected = mean && batch == 0 ? kNan : static_cast<double>(sum);
  if (!std::isfinite(total.expected))
    return {.expected = total.expected, .may_be_nan = total.may_be_nan};
  // One rounding for each addition, two for the divisions, and one for the output.
  const FloatFormat& output = format_of(precision.loss);
  total.bound +=
      2 * magnitude *
      ((batch + 2) * format_of(precision.arithmetic).unit_roundoff + output.unit_roundoff);
  // A mean is summed before it is divided.
  total.may_overflow =
      total.may_overflow || (magnitude + total.bound) * (mean ? batch : 1) > output.largest;
  return total;
}

void check_one(double value, const Allowed& allowed, bool zero_infinity, const Location& where,
               Verdict& verdict) {
  if (std::isnan(allowed.expected) ||
      (allowed.may_be_nan && std::isnan(value) && !is_unwritten(value))) {
    ++verdict.unjudged.losses;
    return;
  }
  const bool overflowed = std::isinf(value) && (value > 0) == (allowed.expected > 0);
  if (allowed.may_overflow && (overflowed || (zero_infinity && value == 0))) return;
  if (allowed.is_floor && value >= allowed.expected) return;
  const Mismatch mismatch{value, allowed.expected, allowed.bound};
  if (std::isinf(mismatch.error()) || mismatch.error() > allowed.bound) {
    verdict.findings.push_back(
        element_finding(Kind::wrong_loss, Phase::forward, where, mismatch, allowed.is_declared));
    return;
  }
  if (allowed.bound > 0 && allowed.only_rounding)
    verdict.bound_use.add({.loss = mismatch.error() / allowed.bound});
  if (value < allowed.least_sensible) {
    verdict.findings.push_back(element_finding(Kind::imprecise, Phase::forward, where, mismatch));
  }
}

}  // namespace

void check_loss(Reference& reference, std::span<const double> loss, const Conventions& conventions,
                const Precision& precision, Verdict& verdict) {
  const Problem& problem = reference.problem();
  reference.measure_samples();
  if (problem.reduction != Reduction::none) {
    return check_one(loss[0], allowed_for_batch(reference, conventions, precision), false, {},
                     verdict);
  }
  for (std::size_t n = 0; n < problem.shape.batch; ++n) {
    check_one(loss[n], allowed_for_sample(reference, n, conventions, precision),
              problem.zero_infinity, {.sample = n}, verdict);
  }
}

}  // namespace ctc
