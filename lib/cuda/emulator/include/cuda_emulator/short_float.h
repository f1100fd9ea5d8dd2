#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "intrinsics.h"

namespace ctc::gpu::emulator {

// A 16-bit float that converts as CUDA's do: to the nearest value, with ties to even.
template <int kFractionBits>
class ShortFloat {
 public:
  ShortFloat() = default;

  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  ShortFloat(Number number) {
    const auto value = static_cast<float>(number);
    const float size = std::abs(value);
    int magnitude = std::isnan(value) ? kSign - 1 : kInfinite;
    if (std::isfinite(value)) {
      // Subnormals share the least exponent. A fraction that rounds up carries into the exponent.
      const int exponent = size == 0 ? 1 - kBias : std::max(std::ilogb(size), 1 - kBias);
      const auto units =
          static_cast<int>(std::nearbyint(std::ldexp(size, kFractionBits - exponent)));
      magnitude = std::min((exponent + kBias - 1) * kUnit + units, kInfinite);
    }
    bits_ = static_cast<std::uint16_t>(std::signbit(value) ? kSign + magnitude : magnitude);
  }

  operator float() const {
    const int magnitude = bits_ % kSign;
    const int field = std::max(magnitude / kUnit, 1);
    float size = std::ldexp(static_cast<float>(magnitude - (field - 1) * kUnit),
                            field - kBias - kFractionBits);
    if (magnitude >= kInfinite) size = magnitude == kInfinite ? INFINITY : NAN;
    return bits_ >= kSign ? -size : size;
  }

  friend ShortFloat operator-(ShortFloat a) { return -float(a); }
  friend ShortFloat operator+(ShortFloat a, ShortFloat b) { return float(a) + float(b); }
  friend ShortFloat operator-(ShortFloat a, ShortFloat b) { return float(a) - float(b); }
  friend ShortFloat operator*(ShortFloat a, ShortFloat b) { return float(a) * float(b); }
  friend ShortFloat operator/(ShortFloat a, ShortFloat b) { return float(a) / float(b); }
  ShortFloat& operator+=(ShortFloat other) { return *this = *this + other; }
  ShortFloat& operator-=(ShortFloat other) { return *this = *this - other; }
  ShortFloat& operator*=(ShortFloat other) { return *this = *this * other; }
  ShortFloat& operator/=(ShortFloat other) { return *this = *this / other; }
  ShortFloat& operator++() { return *this += 1; }
  ShortFloat& operator--() { return *this -= 1; }

  static ShortFloat rounded(Rounding rounding, float value) {
    ShortFloat result = value;
    if (rounding == Rounding::rn || float(result) == value || std::isnan(value)) return result;
    const bool is_outward = std::abs(float(result)) > std::abs(value);
    const bool wants_outward = rounding == (value < 0 ? Rounding::rd : Rounding::ru);
    result.bits_ = static_cast<std::uint16_t>(result.bits_ + wants_outward - is_outward);
    return result;
  }

 private:
  static constexpr int kSign = 1 << 15;
  static constexpr int kUnit = 1 << kFractionBits;
  static constexpr int kInfinite = kSign - kUnit;
  static constexpr int kBias = kInfinite / kUnit / 2;

  std::uint16_t bits_;
};

template <class Half>
struct alignas(4) Pair {
  Half x, y;

  friend Pair operator-(Pair a) { return {-a.x, -a.y}; }
  friend Pair operator+(Pair a, Pair b) { return {a.x + b.x, a.y + b.y}; }
  friend Pair operator-(Pair a, Pair b) { return {a.x - b.x, a.y - b.y}; }
  friend Pair operator*(Pair a, Pair b) { return {a.x * b.x, a.y * b.y}; }
  friend Pair operator/(Pair a, Pair b) { return {a.x / b.x, a.y / b.y}; }
  friend bool operator==(Pair a, Pair b) { return a.x == b.x && a.y == b.y; }
  friend bool operator!=(Pair a, Pair b) { return a.x != b.x && a.y != b.y; }
  Pair& operator+=(Pair other) { return *this = *this + other; }
  Pair& operator-=(Pair other) { return *this = *this - other; }
  Pair& operator*=(Pair other) { return *this = *this * other; }
  Pair& operator/=(Pair other) { return *this = *this / other; }
};

}  // namespace ctc::gpu::emulator

// The rest defines the intrinsics of one type. H is the type, H2 its pair, and `name` is "half" or
// "bfloat16". Each VALUE is in terms of the floats a, b and c.

#define CTC_SHORT_1(H, H2, one, two, VALUE) \
  inline H one(H x) {                       \
    const float a = x;                      \
    return VALUE;                           \
  }                                         \
  inline H2 two(H2 p) { return {one(p.x), one(p.y)}; }
#define CTC_SHORT_2(H, H2, one, two, VALUE) \
  inline H one(H x, H y) {                  \
    const float a = x, b = y;               \
    return VALUE;                           \
  }                                         \
  inline H2 two(H2 p, H2 q) { return {one(p.x, q.x), one(p.y, q.y)}; }
#define CTC_SHORT_3(H, H2, one, two, VALUE) \
  inline H one(H x, H y, H z) {             \
    const float a = x, b = y, c = z;        \
    return VALUE;                           \
  }                                         \
  inline H2 two(H2 p, H2 q, H2 r) { return {one(p.x, q.x, r.x), one(p.y, q.y, r.y)}; }
#define CTC_SHORT_MATH(H, H2, name, VALUE) CTC_SHORT_1(H, H2, h##name, h2##name, VALUE)
#define CTC_SHORT_OPERATOR(H, H2, name, VALUE)               \
  CTC_SHORT_2(H, H2, __h##name, __h##name##2, VALUE)         \
  CTC_SHORT_2(H, H2, __h##name##_rn, __h##name##2_rn, VALUE) \
  CTC_SHORT_2(H, H2, __h##name##_sat, __h##name##2_sat, __saturatef(VALUE))
#define CTC_SHORT_TEST(H, H2, name, VALUE)                                                  \
  inline bool __h##name(H x, H y) {                                                         \
    const float a = x, b = y;                                                               \
    return VALUE;                                                                           \
  }                                                                                         \
  inline H2 __h##name##2(H2 p, H2 q) { return {__h##name(p.x, q.x), __h##name(p.y, q.y)}; } \
  inline bool __hb##name##2(H2 p, H2 q) { return __h##name(p.x, q.x) && __h##name(p.y, q.y); }
#define CTC_SHORT_TESTS(H, H2, name, VALUE) \
  CTC_SHORT_TEST(H, H2, name, VALUE)        \
  CTC_SHORT_TEST(H, H2, name##u, (VALUE) || std::isunordered(a, b))

#define CTC_SHORT_FROM(mode, H, name, from, From)                                 \
  inline H __##from##2##name##_##mode(From x) {                                   \
    return H::rounded(CTC_EMULATOR::Rounding::mode, CTC_ROUNDED(float, mode, x)); \
  }
#define CTC_SHORT_INTEGER(mode, H, name, integer, Integer) \
  CTC_SHORT_FROM(mode, H, name, integer, Integer)          \
  inline Integer __##name##2##integer##_##mode(H x) { return CTC_ROUNDED(Integer, mode, float(x)); }

#define CTC_SHORT_FLOAT(H, H2, name)                                                          \
  CTC_SHORT_OPERATOR(H, H2, add, a + b)                                                       \
  CTC_SHORT_OPERATOR(H, H2, sub, a - b)                                                       \
  CTC_SHORT_OPERATOR(H, H2, mul, (a * b))                                                     \
  CTC_SHORT_2(H, H2, __hdiv, __h2div, a / b)                                                  \
  CTC_SHORT_2(H, H2, __hmax, __hmax2, std::fmax(a, b))                                        \
  CTC_SHORT_2(H, H2, __hmin, __hmin2, std::fmin(a, b))                                        \
  CTC_SHORT_2(H, H2, __hmax_nan, __hmax2_nan, std::isunordered(a, b) ? NAN : std::fmax(a, b)) \
  CTC_SHORT_2(H, H2, __hmin_nan, __hmin2_nan, std::isunordered(a, b) ? NAN : std::fmin(a, b)) \
  CTC_SHORT_3(H, H2, __hfma, __hfma2, (a * b + c))                                            \
  CTC_SHORT_3(H, H2, __hfma_sat, __hfma2_sat, __saturatef((a * b + c)))                       \
  CTC_SHORT_3(H, H2, __hfma_relu, __hfma2_relu, (a * b + c < 0 ? 0 : a * b + c))              \
  CTC_SHORT_1(H, H2, __hneg, __hneg2, -a)                                                     \
  CTC_SHORT_1(H, H2, __habs, __habs2, std::abs(a))                                            \
  CTC_SHORT_MATH(H, H2, exp, std::exp(a))                                                     \
  CTC_SHORT_MATH(H, H2, exp2, std::exp2(a))                                                   \
  CTC_SHORT_MATH(H, H2, exp10, std::pow(10.0F, a))                                            \
  CTC_SHORT_MATH(H, H2, log, std::log(a))                                                     \
  CTC_SHORT_MATH(H, H2, log2, std::log2(a))                                                   \
  CTC_SHORT_MATH(H, H2, log10, std::log10(a))                                                 \
  CTC_SHORT_MATH(H, H2, sqrt, std::sqrt(a))                                                   \
  CTC_SHORT_MATH(H, H2, rsqrt, 1 / std::sqrt(a))                                              \
  CTC_SHORT_MATH(H, H2, rcp, 1 / a)                                                           \
  CTC_SHORT_MATH(H, H2, sin, std::sin(a))                                                     \
  CTC_SHORT_MATH(H, H2, cos, std::cos(a))                                                     \
  CTC_SHORT_MATH(H, H2, tanh, std::tanh(a))                                                   \
  CTC_SHORT_MATH(H, H2, ceil, std::ceil(a))                                                   \
  CTC_SHORT_MATH(H, H2, floor, std::floor(a))                                                 \
  CTC_SHORT_MATH(H, H2, rint, std::rint(a))                                                   \
  CTC_SHORT_MATH(H, H2, trunc, std::trunc(a))                                                 \
  CTC_SHORT_TESTS(H, H2, eq, a == b)                                                          \
  CTC_SHORT_TESTS(H, H2, ne, std::islessgreater(a, b))                                        \
  CTC_SHORT_TESTS(H, H2, lt, a < b)                                                           \
  CTC_SHORT_TESTS(H, H2, le, a <= b)                                                          \
  CTC_SHORT_TESTS(H, H2, gt, a > b)                                                           \
  CTC_SHORT_TESTS(H, H2, ge, a >= b)                                                          \
  CTC_EACH_ROUNDING(CTC_SHORT_FROM, H, name, float, float)                                    \
  CTC_EACH_ROUNDING(CTC_SHORT_INTEGER, H, name, short, short)                                 \
  CTC_EACH_ROUNDING(CTC_SHORT_INTEGER, H, name, ushort, unsigned short)                       \
  CTC_EACH_ROUNDING(CTC_SHORT_INTEGER, H, name, int, int)                                     \
  CTC_EACH_ROUNDING(CTC_SHORT_INTEGER, H, name, uint, unsigned)                               \
  CTC_EACH_ROUNDING(CTC_SHORT_INTEGER, H, name, ll, long long)                                \
  CTC_EACH_ROUNDING(CTC_SHORT_INTEGER, H, name, ull, unsigned long long)                      \
  inline bool __hisnan(H x) { return std::isnan(float(x)); }                                  \
  inline H2 __hisnan2(H2 p) { return {__hisnan(p.x), __hisnan(p.y)}; }                        \
  inline int __hisinf(H x) { return std::isinf(float(x)) ? (float(x) < 0 ? -1 : 1) : 0; }     \
  inline H __float2##name(float x) { return x; }                                              \
  inline H __double2##name(double x) { return x; }                                            \
  inline float __##name##2float(H x) { return x; }                                            \
  inline short __##name##_as_short(H x) { return CTC_EMULATOR::same_bits<short>(x); }         \
  inline unsigned short __##name##_as_ushort(H x) {                                           \
    return (unsigned short)__##name##_as_short(x);                                            \
  }                                                                                           \
  inline H __short_as_##name(short x) { return CTC_EMULATOR::same_bits<H>(x); }               \
  inline H __ushort_as_##name(unsigned short x) { return CTC_EMULATOR::same_bits<H>(x); }     \
  inline H2 make_##name##2(H x, H y) { return {x, y}; }                                       \
  inline H2 __halves2##name##2(H x, H y) { return {x, y}; }                                   \
  inline H2 __##name##2##name##2(H x) { return {x, x}; }                                      \
  inline H2 __float2##name##2_rn(float x) { return {x, x}; }                                  \
  inline H2 __floats2##name##2_rn(float x, float y) { return {x, y}; }                        \
  inline H2 __float22##name##2_rn(float2 p) { return {p.x, p.y}; }                            \
  inline float2 __##name##22float2(H2 p) { return {p.x, p.y}; }                               \
  inline float __low2float(H2 p) { return p.x; }                                              \
  inline float __high2float(H2 p) { return p.y; }                                             \
  inline H __low2##name(H2 p) { return p.x; }                                                 \
  inline H __high2##name(H2 p) { return p.y; }                                                \
  inline H2 __low2##name##2(H2 p) { return {p.x, p.x}; }                                      \
  inline H2 __high2##name##2(H2 p) { return {p.y, p.y}; }                                     \
  inline H2 __lows2##name##2(H2 p, H2 q) { return {p.x, q.x}; }                               \
  inline H2 __highs2##name##2(H2 p, H2 q) { return {p.y, q.y}; }                              \
  inline H2 __lowhigh2highlow(H2 p) { return {p.y, p.x}; }
