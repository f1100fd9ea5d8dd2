#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "cuda/emulator/memory.h"

namespace ctc::gpu::emulator {

inline constexpr unsigned kWarpSize = 32;
inline constexpr unsigned kMostThreads = 1024;

// Says which accesses CUDA orders before the running thread's. It ticks with each launch, block,
// barrier and __syncwarp. So a race shows whichever thread happens to run first.
struct Clock {
  std::uint32_t now = 1;
  std::uint32_t launch_start = 0;
  std::uint32_t block_start = 0;
  std::uint32_t last_barrier = 0;
  std::vector<std::uint32_t> block_starts;  // Of this launch.
  // A fence may order accesses through flags, in ways that we do not follow.
  bool has_fenced = false;
  // For each thread and each lane of its warp: when they last met, directly or through others.
  std::array<std::array<std::uint32_t, kWarpSize>, kMostThreads> met{};

  [[nodiscard]] bool is_before(const Access& earlier, unsigned thread, bool in_shared) const {
    if (earlier.tick < block_start) return in_shared || earlier.tick < launch_start;
    return earlier.tick < last_barrier || earlier.thread == thread ||
           (earlier.thread / kWarpSize == thread / kWarpSize &&
            earlier.tick < met[thread][earlier.thread % kWarpSize]);
  }

  [[nodiscard]] bool is_spent() const { return now >= (1U << Access::kTickBits) - 1; }

  void start_launch() {
    if (now >= 1U << (Access::kTickBits - 1)) {
      forget_histories();
      met = {};
      now = 1;
    }
    launch_start = ++now;
    block_starts.clear();
    has_fenced = false;
  }

  void start_block() { block_starts.push_back(block_start = last_barrier = ++now); }
  void pass_barrier() { last_barrier = ++now; }

  // `lanes` has a bit for each, in the warp whose first thread is `first`.
  void join_lanes(unsigned first, unsigned lanes) {
    std::array<std::uint32_t, kWarpSize> together{};
    const auto for_each_lane = [&](auto use) {
      for (unsigned lane = 0; lane < kWarpSize; ++lane) {
        if ((lanes >> lane & 1U) != 0) use(lane);
      }
    };
    for_each_lane([&](unsigned lane) {
      std::ranges::transform(together, met[first + lane], together.begin(), std::ranges::max);
    });
    ++now;
    for_each_lane([&](unsigned lane) { together[lane] = now; });
    for_each_lane([&](unsigned lane) { met[first + lane] = together; });
  }

  // Its number in the grid, for an access of this launch.
  [[nodiscard]] std::size_t block_of(const Access& access) const {
    return std::ranges::upper_bound(block_starts, access.tick) - block_starts.begin() - 1;
  }
};
inline Clock ticks;

}  // namespace ctc::gpu::emulator
