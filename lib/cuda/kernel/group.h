#pragma once

#include "cuda/kernel/weight.h"

namespace ctc::gpu {

inline constexpr int kWarp = 32;
inline constexpr int kWidestGroup = 512;
inline constexpr int kUsualBlock = 128;  // For groups of up to a warp.

// Adjacent threads that share one task. Small tasks get narrow groups, so that a warp has several.
//
// Every shuffle names the whole warp, since a mask that is not a constant is checked at run time,
// with MATCH.ANY and REDUX. So a warp's groups must make the same shuffles, unless they return
// before the first: a shuffle does not wait for threads that have exited.
class Group {
 public:
  // `lanes` is a power of two up to 32, or else the block's size in whole warps.
  __device__ explicit Group(int lanes)
      : width(lanes), lane(static_cast<int>(threadIdx.x % lanes)) {}

  // Its number in the grid.
  [[nodiscard]] __device__ Index index() const {
    return Index{blockIdx.x} * (blockDim.x / width) + threadIdx.x / width;
  }

  // The first lane of a group or of a warp gets a value that it must not use.
  template <class Value>
  [[nodiscard]] __device__ Value from_lane_before(const Value& own) const {
    return shuffled(own, [&](auto part) { return __shfl_up_sync(kAll, part, 1, in_warp()); });
  }

  // Every lane gets the result. The order is fixed, so the bits are too.
  template <class Value>
  [[nodiscard]] __device__ Value sum(Value value) const {
    return reduce(value, [](Value a, Value b) { return a + b; });
  }

  template <class Real>
  [[nodiscard]] __device__ Real max(Real value) const {
    return reduce(value, [](Real a, Real b) { return std::fmax(a, b); });
  }

  const int width;
  const int lane;

 private:
  static constexpr unsigned kAll = ~0U;

  [[nodiscard]] __device__ int in_warp() const { return width < kWarp ? width : kWarp; }

  // Of a number or a Weight. A shuffle takes up to 8 bytes.
  template <class Value, class Shuffle>
  [[nodiscard]] static __device__ Value shuffled(const Value& value, Shuffle shuffle) {
    if constexpr (std::is_floating_point_v<Value>) {
      return shuffle(value);
    } else if constexpr (sizeof value == sizeof(std::uint64_t)) {
      return same_bits<Value>(shuffle(same_bits<std::uint64_t>(value)));
    } else {
      return {shuffle(value.mantissa), shuffle(value.exponent)};
    }
  }

  template <class Value, class Combine>
  [[nodiscard]] __device__ Value reduce(Value value, Combine combine) const {
    for (int distance = in_warp() / 2; distance > 0; distance /= 2) {
      const auto across = [&](auto part) { return __shfl_xor_sync(kAll, part, distance, kWarp); };
      value = combine(value, shuffled(value, across));
    }
    if (width <= kWarp) return value;
    __shared__ Value of_warps[kWidestGroup / kWarp];
    if (lane % kWarp == 0) of_warps[lane / kWarp] = value;
    __syncthreads();
    value = of_warps[0];
    CTC_NO_UNROLL
    for (int warp = 1; warp < width / kWarp; ++warp) value = combine(value, of_warps[warp]);
    __syncthreads();
    return value;
  }
};

}  // namespace ctc::gpu
