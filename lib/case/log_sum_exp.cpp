#include "case/log_sum_exp.h"

#include <algorithm>
#include <cmath>

#include "base/numbers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "case/log_sum_exp.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ctc::HWY_NAMESPACE {

std::optional<double> log_sum_exp_of(std::span<const double> frame) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::ScalableTag<double> tag;
  const std::size_t whole = frame.size() - frame.size() % hn::Lanes(tag);
  const auto infinity = hn::Set(tag, kInfinity);
  auto peaks = hn::Neg(infinity);
  for (std::size_t i = 0; i < whole; i += hn::Lanes(tag)) {
    const auto some = hn::LoadU(tag, &frame[i]);
    peaks = hn::Max(peaks, hn::IfThenElse(hn::Lt(some, infinity), some, infinity));
  }
  double peak = hn::GetLane(hn::MaxOfLanes(tag, peaks));
  for (const double value : frame.subspan(whole))
    peak = std::isnan(value) ? kInfinity : std::max(peak, value);
  if (!std::isfinite(peak)) return std::nullopt;

  auto sums = hn::Zero(tag);
  for (std::size_t i = 0; i < whole; i += hn::Lanes(tag)) {
    const auto gaps = hn::Sub(hn::LoadU(tag, &frame[i]), hn::Set(tag, peak));
    sums = hn::Add(sums, hn::Exp(tag, hn::Max(gaps, hn::Set(tag, -600))));
  }
  double sum = hn::GetLane(hn::SumOfLanes(tag, sums));
  for (const double value : frame.subspan(whole)) sum += std::exp(value - peak);
  return peak + std::log(sum);
}

}  // namespace ctc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ctc {

HWY_EXPORT(log_sum_exp_of);

std::optional<double> log_sum_exp(std::span<const double> frame) {
  return HWY_DYNAMIC_DISPATCH(log_sum_exp_of)(frame);
}

}  // namespace ctc
#endif
