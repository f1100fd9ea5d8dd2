// Vectors of weights with a range far beyond double's. Highway includes this file once for each
// vector target, hence the toggling guard.
#if defined(CTC_CPU_SCALED_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CTC_CPU_SCALED_INL_H
#undef CTC_CPU_SCALED_INL_H
#else
#define CTC_CPU_SCALED_INL_H
#endif

#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

#include <cstddef>
#include <cstdint>
#include <numbers>

HWY_BEFORE_NAMESPACE();
namespace ctc::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::ScalableTag<double>;
using Integers = hn::RebindToSigned<Doubles>;
using Vector = hn::Vec<Doubles>;
using Mask = hn::Mask<Doubles>;

// Zero is any mantissa with an exponent near this one, so it needs no special case.
inline constexpr double kZeroExponent = -1e30;

// Weights further below their frame's largest count as zero. That keeps the exponents of a
// million frames whole numbers that a double holds exactly.
inline constexpr double kLowestLogWeight = -0x1p32;

// Weights are mantissa · 2^exponent. A mantissa is at least 1 and only grows, by less than 9 times
// a frame, until it is normalised. Exponents are whole numbers.
struct Scaled {
  Vector mantissa;
  Vector exponent;
};

// An array of weights, as two arrays.
struct ScaledRow {
  double* mantissa;
  double* exponent;
};

HWY_INLINE std::size_t lanes() { return hn::Lanes(Doubles()); }
HWY_INLINE Vector splat(double value) { return hn::Set(Doubles(), value); }
HWY_INLINE Vector load(const double* from) { return hn::LoadU(Doubles(), from); }
HWY_INLINE void store(Vector value, double* to) { hn::StoreU(value, Doubles(), to); }

HWY_INLINE Scaled load(ScaledRow row, std::ptrdiff_t at) {
  return {load(row.mantissa + at), load(row.exponent + at)};
}

HWY_INLINE void store(Scaled value, ScaledRow row, std::ptrdiff_t at) {
  store(value.mantissa, row.mantissa + at);
  store(value.exponent, row.exponent + at);
}

HWY_INLINE Scaled gather(ScaledRow row, const std::int64_t* indices) {
  const auto at = hn::LoadU(Integers(), indices);
  return {hn::GatherIndex(Doubles(), row.mantissa, at),
          hn::GatherIndex(Doubles(), row.exponent, at)};
}

HWY_INLINE Scaled select(Mask mask, Scaled yes, Scaled no) {
  return {hn::IfThenElse(mask, yes.mantissa, no.mantissa),
          hn::IfThenElse(mask, yes.exponent, no.exponent)};
}

// 2^exponent for a whole exponent up to 1023. Below -900 it is 2^-900, which is as good as zero
// beside a mantissa, and keeps slow subnormal numbers away.
HWY_INLINE Vector power_of_two(Vector exponent) {
  // Adding 2^52 leaves the biased exponent in the low bits.
  const Vector biased = hn::Add(hn::Max(exponent, splat(-900)), splat(0x1p52 + 1023));
  return hn::BitCast(Doubles(), hn::ShiftLeft<52>(hn::BitCast(Integers(), biased)));
}

HWY_INLINE Scaled times(Scaled a, Scaled b) {
  return {hn::Mul(a.mantissa, b.mantissa), hn::Add(a.exponent, b.exponent)};
}

HWY_INLINE Scaled plus(Scaled a, Scaled b) {
  const Mask a_leads = hn::Gt(a.exponent, b.exponent);
  const Vector exponent = hn::Max(a.exponent, b.exponent);
  const Vector shift = power_of_two(hn::Sub(hn::Min(a.exponent, b.exponent), exponent));
  return {hn::MulAdd(hn::IfThenElse(a_leads, b.mantissa, a.mantissa), shift,
                     hn::IfThenElse(a_leads, a.mantissa, b.mantissa)),
          exponent};
}

// The same weight with a mantissa below 2.
HWY_INLINE Scaled normalised(Scaled a) {
  const Vector fraction_bits = hn::BitCast(Doubles(), hn::Set(Integers(), (1LL << 52) - 1));
  const auto biased = hn::ShiftRight<52>(hn::BitCast(hn::RebindToUnsigned<Doubles>(), a.mantissa));
  const Vector gained =
      hn::Sub(hn::Or(hn::BitCast(Doubles(), biased), splat(0x1p52)), splat(0x1p52 + 1023));
  return {hn::Or(hn::And(a.mantissa, fraction_bits), splat(1)), hn::Add(a.exponent, gained)};
}

// As a plain double, for a weight that is at most about 1.
HWY_INLINE Vector unscaled(Scaled a) {
  const Vector value = hn::Mul(a.mantissa, power_of_two(hn::Min(a.exponent, splat(64))));
  return hn::IfThenElseZero(hn::Gt(a.exponent, splat(-900)), value);
}

// e^x, for x ≤ 0.
HWY_INLINE Scaled scaled_exp(Vector x) {
  // ln 2 in two parts. The first has 32 bits, so its product with `whole` is nearly always exact.
  constexpr double kLn2High = 0x1.62e42feep-1;
  constexpr double kLn2Low = 0x1.a39ef35793c76p-33;
  const Mask counts = hn::Ge(x, splat(kLowestLogWeight));
  x = hn::IfThenElseZero(counts, x);
  const Vector whole = hn::Round(hn::Mul(x, splat(std::numbers::log2e)));
  const Vector rest =
      hn::NegMulAdd(whole, splat(kLn2Low), hn::NegMulAdd(whole, splat(kLn2High), x));
  return {hn::Mul(hn::Exp(Doubles(), rest), splat(2)),
          hn::IfThenElse(counts, hn::Sub(whole, splat(1)), splat(kZeroExponent))};
}

}  // namespace ctc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
