#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/enum_names.h"
#include "base/numbers.h"

namespace ctc {

enum class Dtype { float32, float64, float16, bfloat16 };
constexpr auto enum_names(Dtype /*tag*/) {
  return std::array{"float32", "float64", "float16", "bfloat16"};
}
inline constexpr std::array kDtypes{Dtype::float32, Dtype::float64, Dtype::float16,
                                    Dtype::bfloat16};

enum class IntType { int32, int64 };
constexpr auto enum_names(IntType /*tag*/) { return std::array{"int32", "int64"}; }

struct FloatFormat {
  std::size_t bytes;
  double unit_roundoff;  // The largest relative error of one rounding.
  double largest;
  double smallest_normal;
};

[[nodiscard]] const FloatFormat& format_of(Dtype dtype);
[[nodiscard]] inline bool is_half(Dtype dtype) { return format_of(dtype).bytes == 2; }
[[nodiscard]] inline std::size_t size_of(Dtype dtype) { return format_of(dtype).bytes; }
[[nodiscard]] inline std::size_t size_of(IntType type) { return type == IntType::int32 ? 4 : 8; }

// The nearest value of `dtype`, ties to even. It rounds once: going through float32 to a half
// type would round twice, and differ from NumPy.
[[nodiscard]] double round_to(Dtype dtype, double value);

// Between doubles and a type's own bytes, in the host's order. Both sides hold the same count.
void encode(Dtype dtype, std::span<const double> values, std::span<std::byte> bytes);
void decode(Dtype dtype, std::span<const std::byte> bytes, std::span<double> values);
void encode(IntType type, std::span<const std::int64_t> values, std::span<std::byte> bytes);
void decode(IntType type, std::span<const std::byte> bytes, std::span<std::int64_t> values);

}  // namespace ctc
