#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace ctc::gpu {

// A 16-bit float that converts as CUDA's do: to the nearest value, with ties to even.
template <int kFractionBits>
class ShortFloat {
 public:
  ShortFloat() = default;

  explicit ShortFloat(float value) {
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

  explicit operator float() const {
    const int magnitude = bits_ % kSign;
    const int field = std::max(magnitude / kUnit, 1);
    float size = std::ldexp(static_cast<float>(magnitude - (field - 1) * kUnit),
                            field - kBias - kFractionBits);
    if (magnitude >= kInfinite) size = magnitude == kInfinite ? INFINITY : NAN;
    return bits_ >= kSign ? -size : size;
  }

 private:
  static constexpr int kSign = 1 << 15;
  static constexpr int kUnit = 1 << kFractionBits;
  static constexpr int kInfinite = kSign - kUnit;
  static constexpr int kBias = kInfinite / kUnit / 2;

  std::uint16_t bits_;
};

using Half = ShortFloat<10>;
using BFloat16 = ShortFloat<7>;

}  // namespace ctc::gpu
