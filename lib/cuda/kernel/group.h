#pragma once

#include "cuda/kernel/weight.h"

namespace ctc::gpu {

inline constexpr int kWarp = 32;

// Adjacent lanes of a warp that share one task. Small tasks get narrow groups, so that a warp has
// several. A group's lanes stay together, or all leave.
class Group {
 public:
  // `lanes` is a power of two up to 32 that divides the block's size.
  __device__ explicit Group(int lanes)
      : width(lanes),
        lane(static_cast<int>(threadIdx.x) & (lanes - 1)),
        mask_((~0U >> (kWarp - lanes)) << (threadIdx.x % kWarp - lane)) {}

  // Its number in the grid.
  [[nodiscard]] __device__ Index index() const {
    return Index{blockIdx.x} * (blockDim.x / width) + threadIdx.x / width;
  }

  // Orders the lanes' earlier writes before their later ones.
  __device__ void wait() const { __syncwarp(mask_); }

  // Lane 0 gets its own value back.
  template <class Real>
  [[nodiscard]] __device__ Weight<Real> from_lane_before(const Weight<Real>& own) const {
    return {__shfl_up_sync(mask_, own.mantissa, 1, width),
            __shfl_up_sync(mask_, own.exponent, 1, width)};
  }

  // Every lane gets the result. The tree is fixed, so the bits are too.
  template <class Value>
  [[nodiscard]] __device__ Value sum(Value value) const {
    for (int distance = width / 2; distance > 0; distance /= 2)
      value = value + across(value, distance);
    return value;
  }

  template <class Real>
  [[nodiscard]] __device__ Real max(Real value) const {
    for (int distance = width / 2; distance > 0; distance /= 2)
      value = std::fmax(value, across(value, distance));
    return value;
  }

  const int width;
  const int lane;

 private:
  template <class Real>
  [[nodiscard]] __device__ Real across(Real value, int distance) const {
    return __shfl_xor_sync(mask_, value, distance, width);
  }

  template <class Real>
  [[nodiscard]] __device__ Weight<Real> across(const Weight<Real>& weight, int distance) const {
    return {across(weight.mantissa, distance), across(weight.exponent, distance)};
  }

  const unsigned mask_;
};

}  // namespace ctc::gpu
