#include "case/dtype.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace ctc {
namespace {

double round_to_half(const FloatFormat& format, double value) {
  if (!std::isfinite(value)) return value;
  const int exponent = std::ilogb(std::max(std::abs(value), format.smallest_normal));
  const double spacing = std::ldexp(2 * format.unit_roundoff, exponent);
  const double rounded = std::nearbyint(value / spacing) * spacing;
  return std::abs(rounded) > format.largest ? std::copysign(kInfinity, value) : rounded;
}

std::uint16_t float16_bits(double value) {
  if (std::isnan(value)) return 0x7E00;
  const unsigned sign = std::signbit(value) ? 0x8000U : 0U;
  const double magnitude = std::abs(round_to(Dtype::float16, value));
  if (std::isinf(magnitude)) return static_cast<std::uint16_t>(sign | 0x7C00U);
  // The leading 1 of a normal number carries into the exponent field.
  const int exponent = std::ilogb(std::max(magnitude, 0x1p-14));
  const auto significand = static_cast<unsigned>(std::ldexp(magnitude, 10 - exponent));
  return static_cast<std::uint16_t>(sign | ((exponent + 14U) * 1024U + significand));
}

double float16_value(std::uint16_t bits) {
  const int exponent = (bits / 1024) % 32;
  const int fraction = bits % 1024;
  double magnitude = fraction == 0 ? kInfinity : kNan;
  if (exponent == 0) magnitude = std::ldexp(fraction, -24);
  if (exponent > 0 && exponent < 31) magnitude = std::ldexp(fraction + 1024, exponent - 25);
  return bits >= 0x8000 ? -magnitude : magnitude;
}

std::uint16_t bfloat16_bits(double value) {
  const auto widened = static_cast<float>(round_to(Dtype::bfloat16, value));
  return static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(widened) >> 16U);
}

double bfloat16_value(std::uint16_t bits) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(bits) << 16U);
}

template <class Value, class Convert>
void store_each(std::span<const Value> values, std::span<std::byte> bytes, Convert convert) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto stored = convert(values[i]);
    std::memcpy(bytes.data() + i * sizeof stored, &stored, sizeof stored);
  }
}

template <class Stored, class Value, class Convert>
void load_each(std::span<const std::byte> bytes, std::span<Value> values, Convert convert) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    Stored stored;
    std::memcpy(&stored, bytes.data() + i * sizeof stored, sizeof stored);
    values[i] = convert(stored);
  }
}

template <class To>
constexpr auto kCastTo = [](auto value) { return static_cast<To>(value); };

}  // namespace

const FloatFormat& format_of(Dtype dtype) {
  static constexpr std::array<FloatFormat, 4> kFormats{{
      {4, 0x1p-24, std::numeric_limits<float>::max(), 0x1p-126},
      {8, 0x1p-53, std::numeric_limits<double>::max(), 0x1p-1022},
      {2, 0x1p-11, 65504, 0x1p-14},
      {2, 0x1p-8, 0x1.FEp127, 0x1p-126},
  }};
  return kFormats.at(static_cast<std::size_t>(dtype));
}

double round_to(Dtype dtype, double value) {
  if (dtype == Dtype::float64) return value;
  if (dtype == Dtype::float32) return static_cast<float>(value);
  return round_to_half(format_of(dtype), value);
}

void encode(Dtype dtype, std::span<const double> values, std::span<std::byte> bytes) {
  switch (dtype) {
    case Dtype::float32: return store_each(values, bytes, kCastTo<float>);
    case Dtype::float64: return store_each(values, bytes, kCastTo<double>);
    case Dtype::float16: return store_each(values, bytes, float16_bits);
    case Dtype::bfloat16: return store_each(values, bytes, bfloat16_bits);
  }
}

void decode(Dtype dtype, std::span<const std::byte> bytes, std::span<double> values) {
  switch (dtype) {
    case Dtype::float32: return load_each<float>(bytes, values, kCastTo<double>);
    case Dtype::float64: return load_each<double>(bytes, values, kCastTo<double>);
    case Dtype::float16: return load_each<std::uint16_t>(bytes, values, float16_value);
    case Dtype::bfloat16: return load_each<std::uint16_t>(bytes, values, bfloat16_value);
  }
}

void encode(IntType type, std::span<const std::int64_t> values, std::span<std::byte> bytes) {
  if (type == IntType::int32) return store_each(values, bytes, kCastTo<std::int32_t>);
  store_each(values, bytes, kCastTo<std::int64_t>);
}

void decode(IntType type, std::span<const std::byte> bytes, std::span<std::int64_t> values) {
  if (type == IntType::int32) return load_each<std::int32_t>(bytes, values, kCastTo<std::int64_t>);
  load_each<std::int64_t>(bytes, values, kCastTo<std::int64_t>);
}

}  // namespace ctc
