#pragma once

#include <cmath>
#include <limits>

// The intrinsics whose suffix names a rounding: _rn to the nearest, _rz toward zero, _ru up and _rd
// down.

namespace ctc::gpu::emulator {

enum class Rounding { rn, rz, ru, rd };

// As CUDA converts: an integer saturates, and NaN gives 0.
template <class To, class From>
To rounded(Rounding rounding, From value) {
  using Limits = std::numeric_limits<To>;
  const auto exact = static_cast<long double>(value);
  if (rounding == Rounding::rz) rounding = exact < 0 ? Rounding::ru : Rounding::rd;
  if constexpr (Limits::is_integer) {
    const long double whole = rounding == Rounding::rn   ? std::rint(exact)
                              : rounding == Rounding::ru ? std::ceil(exact)
                                                         : std::floor(exact);
    if (std::isnan(whole)) return 0;
    return whole <= Limits::min()   ? Limits::min()
           : whole >= Limits::max() ? Limits::max()
                                    : (To)whole;
  } else {
    const auto nearest = static_cast<To>(value);
    if (rounding == Rounding::ru && nearest < exact)
      return std::nextafter(nearest, Limits::infinity());
    if (rounding == Rounding::rd && nearest > exact)
      return std::nextafter(nearest, -Limits::infinity());
    return nearest;
  }
}

}  // namespace ctc::gpu::emulator

#define CTC_ROUNDED(To, mode, value) \
  ::ctc::gpu::emulator::rounded<To>(::ctc::gpu::emulator::Rounding::mode, value)
#define CTC_EACH_ROUNDING(X, ...) \
  X(rn, __VA_ARGS__) X(rz, __VA_ARGS__) X(ru, __VA_ARGS__) X(rd, __VA_ARGS__)

#define CTC_CONVERSION(mode, name, From, To) \
  inline To __##name##_##mode(From x) { return CTC_ROUNDED(To, mode, x); }
#define CTC_CONVERSIONS(name, Integer)                              \
  CTC_EACH_ROUNDING(CTC_CONVERSION, float2##name, float, Integer)   \
  CTC_EACH_ROUNDING(CTC_CONVERSION, double2##name, double, Integer) \
  CTC_EACH_ROUNDING(CTC_CONVERSION, name##2float, Integer, float)   \
  CTC_EACH_ROUNDING(CTC_CONVERSION, name##2double, Integer, double)
CTC_CONVERSIONS(int, int)
CTC_CONVERSIONS(uint, unsigned)
CTC_CONVERSIONS(ll, long long)
CTC_CONVERSIONS(ull, unsigned long long)
CTC_EACH_ROUNDING(CTC_CONVERSION, double2float, double, float)

// A directed rounding starts from the result in long double, which stands for the exact one.
#define CTC_ARITHMETIC(mode, Wide, f, fma_name, T)                                      \
  inline T __##f##add_##mode(T a, T b) { return CTC_ROUNDED(T, mode, (Wide)a + b); }    \
  inline T __##f##sub_##mode(T a, T b) { return CTC_ROUNDED(T, mode, (Wide)a - b); }    \
  inline T __##f##mul_##mode(T a, T b) { return CTC_ROUNDED(T, mode, (Wide)a * b); }    \
  inline T __##f##div_##mode(T a, T b) { return CTC_ROUNDED(T, mode, (Wide)a / b); }    \
  inline T __##f##rcp_##mode(T x) { return CTC_ROUNDED(T, mode, 1 / (Wide)x); }         \
  inline T __##f##sqrt_##mode(T x) { return CTC_ROUNDED(T, mode, std::sqrt((Wide)x)); } \
  inline T __##fma_name##_##mode(T a, T b, T c) {                                       \
    return CTC_ROUNDED(T, mode, std::fma((Wide)a, (Wide)b, (Wide)c));                   \
  }
#define CTC_ARITHMETIC_OF(f, fma_name, T)         \
  CTC_ARITHMETIC(rn, T, f, fma_name, T)           \
  CTC_ARITHMETIC(rz, long double, f, fma_name, T) \
  CTC_ARITHMETIC(ru, long double, f, fma_name, T) \
  CTC_ARITHMETIC(rd, long double, f, fma_name, T)
CTC_ARITHMETIC_OF(f, fmaf, float)
CTC_ARITHMETIC_OF(d, fma, double)

#undef CTC_CONVERSION
#undef CTC_CONVERSIONS
#undef CTC_ARITHMETIC
#undef CTC_ARITHMETIC_OF
