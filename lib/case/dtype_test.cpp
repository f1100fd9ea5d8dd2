#include "case/dtype.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>

namespace ctc {
namespace {

double value_of(Dtype dtype, std::uint16_t bits) {
  double value = 0;
  decode(dtype, std::as_bytes(std::span(&bits, 1)), {&value, 1});
  return value;
}

TEST(Dtype, DecodesKnownHalfValues) {
  EXPECT_EQ(value_of(Dtype::float16, 0x3C00), 1);
  EXPECT_EQ(value_of(Dtype::float16, 0xFBFF), -65504);
  EXPECT_EQ(value_of(Dtype::float16, 0x0001), 0x1p-24);
  EXPECT_EQ(value_of(Dtype::float16, 0x7C00), kInfinity);
  EXPECT_EQ(value_of(Dtype::bfloat16, 0xC049), -3.140625);
}

TEST(Dtype, EveryHalfValueSurvivesARoundTrip) {
  for (const Dtype dtype : {Dtype::float16, Dtype::bfloat16}) {
    for (unsigned pattern = 0; pattern <= 0xFFFF; ++pattern) {
      const double value = value_of(dtype, static_cast<std::uint16_t>(pattern));
      std::uint16_t bits = 0;
      encode(dtype, {&value, 1}, std::as_writable_bytes(std::span(&bits, 1)));
      ASSERT_TRUE(std::isnan(value) ? std::isnan(value_of(dtype, bits)) : bits == pattern)
          << pattern;
    }
  }
}

TEST(Dtype, TiesGoToEven) {
  EXPECT_EQ(round_to(Dtype::float16, 2049), 2048);
  EXPECT_EQ(round_to(Dtype::float16, 2051), 2052);
  EXPECT_EQ(round_to(Dtype::float16, 0x1p-25), 0);
  EXPECT_EQ(round_to(Dtype::bfloat16, 257), 256);
}

TEST(Dtype, RoundsOnceNotThroughFloat32) { EXPECT_EQ(round_to(Dtype::float16, 2049 + 1e-9), 2050); }

TEST(Dtype, OverflowsToInfinity) {
  EXPECT_EQ(round_to(Dtype::float16, 65519), 65504);
  EXPECT_EQ(round_to(Dtype::float16, -65520), -kInfinity);
  EXPECT_EQ(round_to(Dtype::float32, 1e39), kInfinity);
}

}  // namespace
}  // namespace ctc
