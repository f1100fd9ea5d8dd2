#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "cuda/kernel/basics.h"

namespace ctc::gpu {

// A weight of paths: mantissa · 4^exponent. Zero has the exponent -inf.
//
// A log-weight of 30,000 in float32 is known only to 0.2%, which is why log-domain gradients decay
// on long inputs. Here the exponent is an exact multiple of 1/2 while the loss is below 1e7, so a
// step costs a few roundings of the mantissa however small the weight is, and needs no exp or log.
// Beyond that the exponent rounds as a log-weight would. The base is 4 so that the exponent does
// not overflow before the loss does.
template <class Real>
struct alignas(2 * sizeof(Real)) Weight {
  Real mantissa;
  Real exponent;
};

template <class Real>
struct Format {
  static constexpr bool kSingle = sizeof(Real) == 4;
  using Bits = std::conditional_t<kSingle, std::uint32_t, std::uint64_t>;
  static constexpr unsigned kFractionBits = kSingle ? 23 : 52;
  static constexpr Bits kBias = kSingle ? 127 : 1023;
  // Adding a small whole number to this puts that number in its low bits, with no conversion.
  static constexpr Real kWhole = static_cast<Real>(Bits{1} << kFractionBits);
};

inline constexpr double kLn4 = 1.3862943611198906;

template <class To, class From>
__device__ To same_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

template <class Real>
__device__ Weight<Real> zero_weight() {
  return {0, -static_cast<Real>(INFINITY)};
}

// For a multiple of 1/2 that is at most 0. It is 0 on underflow, and for the NaN of -inf - -inf.
template <class Real>
__device__ Real power_of_four(Real exponent) {
  using F = Format<Real>;
  constexpr auto kBias = static_cast<Real>(F::kBias);
  const Real biased = 2 * std::fmax(exponent, -kBias / 2) + (F::kWhole + kBias);
  return same_bits<Real>(same_bits<typename F::Bits>(biased) << F::kFractionBits);
}

template <class Real>
__device__ Weight<Real> operator+(const Weight<Real>& a, const Weight<Real>& b) {
  const Real top = std::fmax(a.exponent, b.exponent);
  return {
      a.mantissa * power_of_four(a.exponent - top) + b.mantissa * power_of_four(b.exponent - top),
      top};
}

template <class Real>
__device__ Weight<Real> operator*(const Weight<Real>& a, const Weight<Real>& b) {
  return {a.mantissa * b.mantissa, a.exponent + b.exponent};
}

// The same weight with a mantissa from 1 to 2.
template <class Real>
__device__ Weight<Real> rescaled(const Weight<Real>& weight) {
  using F = Format<Real>;
  using Bits = typename F::Bits;
  const Bits bits = same_bits<Bits>(weight.mantissa);
  const Bits fraction = bits & ((Bits{1} << F::kFractionBits) - 1);
  const Real twos = same_bits<Real>(same_bits<Bits>(F::kWhole) | (bits >> F::kFractionBits)) -
                    (F::kWhole + static_cast<Real>(F::kBias));
  return {same_bits<Real>(fraction | (F::kBias << F::kFractionBits)), weight.exponent + twos / 2};
}

// e^log, which cannot underflow.
template <class Real>
__device__ Weight<Real> weight_from_log(Real log) {
  constexpr auto kHigh = static_cast<Real>(kLn4);
  constexpr auto kLow = static_cast<Real>((kLn4 - kHigh) + 4.638093627692599e-17);
  const Real exponent = std::rint(log * static_cast<Real>(1 / kLn4));
  const Real rest = std::fma(-exponent, kLow, std::fma(-exponent, kHigh, log));
  // The rest is out of range only where the exponent has no digits left for it.
  return {std::exp(std::fmin(std::fmax(rest, Real{-1}), Real{1})), exponent};
}

template <class Real>
__device__ double log_of(const Weight<Real>& weight) {
  const Weight<Real> plain = rescaled(weight);
  return std::log(static_cast<double>(plain.mantissa)) + kLn4 * plain.exponent;
}

// The share of `whole`, a sum, that one of its terms has.
template <class Real>
__device__ Real share_of(const Weight<Real>& part, const Weight<Real>& whole) {
  return part.mantissa * power_of_four(part.exponent - whole.exponent) / whole.mantissa;
}

}  // namespace ctc::gpu
