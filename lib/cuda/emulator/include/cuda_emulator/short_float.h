#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <type_traits>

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

  // The intrinsics that both types have.
  friend ShortFloat __hneg(ShortFloat a) { return -a; }
  friend ShortFloat __hadd(ShortFloat a, ShortFloat b) { return a + b; }
  friend ShortFloat __hsub(ShortFloat a, ShortFloat b) { return a - b; }
  friend ShortFloat __hmul(ShortFloat a, ShortFloat b) { return a * b; }
  friend ShortFloat __hdiv(ShortFloat a, ShortFloat b) { return a / b; }
  friend ShortFloat __hmax(ShortFloat a, ShortFloat b) { return std::fmax(float(a), float(b)); }
  friend ShortFloat __hmin(ShortFloat a, ShortFloat b) { return std::fmin(float(a), float(b)); }
  friend ShortFloat hexp(ShortFloat a) { return std::exp(float(a)); }
  friend ShortFloat hlog(ShortFloat a) { return std::log(float(a)); }
  friend bool __hisnan(ShortFloat a) { return std::isnan(float(a)); }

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
};

}  // namespace ctc::gpu::emulator
