#include "cpu/scans.h"

#include <algorithm>

#include "base/numbers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/scans.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ctc::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Both loops end with a vector that overlaps the one before, so `values` must fill at least one.
template <class Tag>
FrameScan frame_scan_by(Tag tag, std::span<const double> values) {
  const auto infinity = hn::Set(tag, kInfinity);
  auto high = hn::Neg(infinity);
  auto low = infinity;
  auto all_below_infinity = hn::Eq(low, low);
  auto masks = hn::Not(all_below_infinity);
  for (std::size_t i = 0; i < values.size(); i += hn::Lanes(tag)) {
    const auto some = hn::LoadU(tag, &values[std::min(i, values.size() - hn::Lanes(tag))]);
    const auto is_mask = hn::Eq(some, hn::Neg(infinity));
    high = hn::Max(high, some);
    low = hn::Min(low, hn::IfThenElse(is_mask, infinity, some));
    masks = hn::Or(masks, is_mask);
    all_below_infinity = hn::And(all_below_infinity, hn::Lt(some, infinity));
  }
  const double highest = hn::GetLane(hn::MaxOfLanes(tag, high));
  return {{highest, hn::GetLane(hn::MinOfLanes(tag, low))},
          !hn::AllFalse(tag, masks),
          hn::AllTrue(tag, all_below_infinity) && highest > -kInfinity};
}

template <class Tag>
void take_errors_by(Tag tag, std::span<const double> values, const double* right, double factor,
                    LargestError& largest) {
  auto most = hn::Set(tag, largest.finite);
  auto all_finite = hn::Eq(most, most);
  for (std::size_t i = 0; i < values.size(); i += hn::Lanes(tag)) {
    const std::size_t at = std::min(i, values.size() - hn::Lanes(tag));
    const auto wanted = hn::Mul(hn::Set(tag, factor), hn::LoadU(tag, right + at));
    const auto errors = hn::Abs(hn::Sub(hn::LoadU(tag, &values[at]), wanted));
    const auto finite = hn::Lt(errors, hn::Set(tag, kInfinity));
    all_finite = hn::And(all_finite, finite);
    most = hn::Max(most, hn::IfThenElseZero(finite, errors));
  }
  largest = {hn::GetLane(hn::MaxOfLanes(tag, most)),
             largest.all_finite && hn::AllTrue(tag, all_finite)};
}

// `values` fills whole vectors.
template <class Tag>
void add_masked_by(Tag tag, std::span<const double> values, const double* right, const double* mask,
                   double factor, double slack, MaskedScan& scan) {
  auto total = hn::Zero(tag);
  auto mass = total;
  auto squares = total;
  auto cross = total;
  auto excess = hn::Set(tag, scan.excess);
  for (std::size_t i = 0; i < values.size(); i += hn::Lanes(tag)) {
    const auto all = hn::LoadU(tag, &values[i]);
    const auto some = hn::Mul(all, hn::LoadU(tag, mask + i));
    const auto wanted = hn::Mul(hn::LoadU(tag, right + i), hn::LoadU(tag, mask + i));
    total = hn::Add(total, all);
    mass = hn::Add(mass, wanted);
    squares = hn::MulAdd(wanted, wanted, squares);
    cross = hn::MulAdd(some, wanted, cross);
    const auto error = hn::Abs(hn::NegMulAdd(hn::Set(tag, factor), wanted, some));
    const auto over = hn::Sub(error, hn::Set(tag, slack));
    const auto size = hn::Min(hn::Set(tag, 1), hn::Mul(hn::Set(tag, 4), hn::Abs(wanted)));
    // A new largest is rare, and dividing is slow.
    const auto beyond = hn::Gt(over, hn::Mul(excess, size));
    if (!hn::AllFalse(tag, beyond)) excess = hn::IfThenElse(beyond, hn::Div(over, size), excess);
  }
  scan.total += hn::GetLane(hn::SumOfLanes(tag, total));
  scan.mass += hn::GetLane(hn::SumOfLanes(tag, mass));
  scan.squares += hn::GetLane(hn::SumOfLanes(tag, squares));
  scan.cross += hn::GetLane(hn::SumOfLanes(tag, cross));
  scan.excess = hn::GetLane(hn::MaxOfLanes(tag, excess));
}

}  // namespace

MaskedScan masked(std::span<const double> values, const double* right, const double* mask,
                  double factor, double slack) {
  const hn::ScalableTag<double> wide;
  const std::size_t whole = values.size() - values.size() % hn::Lanes(wide);
  MaskedScan scan;
  if (whole > 0) add_masked_by(wide, values.first(whole), right, mask, factor, slack, scan);
  add_masked_by(hn::CappedTag<double, 1>(), values.subspan(whole), right + whole, mask + whole,
                factor, slack, scan);
  return scan;
}

FrameScan frame_scan(std::span<const double> values) {
  const hn::ScalableTag<double> wide;
  return values.size() >= hn::Lanes(wide) ? frame_scan_by(wide, values)
                                          : frame_scan_by(hn::CappedTag<double, 1>(), values);
}

void errors(std::span<const double> values, const double* right, double factor,
            LargestError& largest) {
  const hn::ScalableTag<double> wide;
  if (values.size() >= hn::Lanes(wide)) return take_errors_by(wide, values, right, factor, largest);
  take_errors_by(hn::CappedTag<double, 1>(), values, right, factor, largest);
}

}  // namespace ctc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ctc {

HWY_EXPORT(frame_scan);
HWY_EXPORT(errors);
HWY_EXPORT(masked);

FrameScan scan_frame(std::span<const double> values) {
  return HWY_DYNAMIC_DISPATCH(frame_scan)(values);
}

Extremes find_extremes(std::span<const double> values) { return scan_frame(values).extremes; }

void take_errors(std::span<const double> values, const double* right, double factor,
                 LargestError& largest) {
  HWY_DYNAMIC_DISPATCH(errors)(values, right, factor, largest);
}

MaskedScan scan_masked(std::span<const double> values, const double* right, const double* mask,
                       double factor, double slack) {
  return HWY_DYNAMIC_DISPATCH(masked)(values, right, mask, factor, slack);
}

}  // namespace ctc
#endif
