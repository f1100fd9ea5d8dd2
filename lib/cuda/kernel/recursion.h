#pragma once

#include "cuda/kernel/group.h"
#include "cuda/kernel/views.h"

// The forward and backward recursions, side by side. The backward one is the forward one on the
// reversed frames and label, so there is one kernel, and each sample has two walks.
//
// A thread keeps one position of the lattice in registers. A step needs only the label state of
// the position before, which comes by a shuffle. Short labels fit a warp or part of one, and need
// no barrier. For longer ones a block's warps form a pipeline: each works one chunk of frames
// behind the warp before, and finds that warp's edge in shared memory. So there is a barrier for
// each chunk, and not for each frame. A label that outgrows the block is walked tile by tile.

namespace ctc::gpu {

// This leaves each thread 168 registers. With 128, float64 spills on the newest architectures.
inline constexpr int kMostWalkers = 384;

// Emissions are fetched this many frames ahead, into 32 registers, to hide memory's latency.
template <class Real>
inline constexpr int kChunk = 32 / sizeof(Real);

// For each warp, the edge of two chunks: one being written, and one being read.
template <class Real>
using WarpEdges = SharedArray<Weight<Real>, 2 * (kMostWalkers / kWarp) * kChunk<Real>>;

struct Walk {
  Index number;
  Index n;
  bool is_backward;
  Index frames;
  Index label_length;
};

// One thread's part in one tile of a walk.
template <class Real>
class Walker {
 public:
  __device__ Walker(const Batch& batch, const Lattice<Real>& lattice, const Walk& walk,
                    Index position)
      : batch_(batch),
        lattice_(lattice),
        walk_(walk),
        position_(position),
        place_(walk.is_backward ? walk.label_length - 1 - position : position),
        row_step_((walk.is_backward ? -1 : 1) * (batch.sizes.max_label_length + 1)),
        row_(batch.lattice_row(walk.n, walk.is_backward ? walk.frames - 1 : 0)),
        state_{position == 0 ? Weight<Real>{1, 0} : zero_weight<Real>(), zero_weight<Real>()} {
    if (walk.is_backward) cells_ = lattice.backward;
    if (position > 0 && position < walk.label_length) {
      const Index place_before = walk.is_backward ? place_ + 1 : place_ - 1;
      may_skip_blank_ = batch.link(walk.n, place_).id != batch.link(walk.n, place_before).id;
    }
    CTC_UNROLL
    for (int slot = 0; slot < kChunk<Real>; ++slot) fetch(slot, slot, row_ + slot * row_step_);
  }

  [[nodiscard]] __device__ const Weight<Real>& label_state() const { return state_.label; }

  // `left` is the label state of the position before. `slot` is `step` within its chunk.
  __device__ void take_step(Index step, int slot, const Weight<Real>& left) {
    const Cell<Real> emission = ahead_[slot];
    fetch(slot, step + kChunk<Real>, row_ + kChunk<Real> * row_step_);
    Cell<Real> arriving;
    arriving.blank = state_.blank + left;
    // By value: choosing between references would move the walker from registers to memory.
    Weight<Real> entering = state_.blank;
    if (may_skip_blank_) entering = arriving.blank;
    arriving.label = state_.label + entering;
    state_ = {rescaled(arriving.blank * emission.blank), rescaled(arriving.label * emission.label)};
    poison_ += 0 * emission.blank.mantissa;
    if (position_ <= walk_.label_length && cells_.exists()) {
      if (!walk_.is_backward) arriving = state_;
      cells_.store(row_ + position_, arriving);
    }
    row_ += row_step_;
  }

  // Complete paths are those that would arrive at the last blank in one more step.
  __device__ void finish(const Weight<Real>& left) const {
    if (walk_.is_backward || position_ != walk_.label_length) return;
    double loss = -log_of(state_.blank + left);
    // Rounding can lift a probability of nearly 1 above it.
    if (batch_.kind != Input::scores && loss < 0) loss = 0;
    lattice_.losses.store(walk_.n, static_cast<Real>(loss) + poison_);
  }

 private:
  __device__ void fetch(int slot, Index step, Index row) {
    ahead_[slot] = {zero_weight<Real>(), zero_weight<Real>()};
    if (step >= walk_.frames) return;
    ahead_[slot].blank = lattice_.emissions.load(row);
    if (position_ < walk_.label_length)
      ahead_[slot].label = lattice_.emissions.load(row + 1 + place_);
  }

  const Batch& batch_;
  const Lattice<Real>& lattice_;
  const Walk& walk_;
  const Index position_;
  const Index place_;  // In the label as it was given.
  const Index row_step_;
  Index row_;
  DeviceArray<Cell<Real>> cells_ = lattice_.forward;
  bool may_skip_blank_ = false;
  Real poison_ = 0;  // NaN after a frame that has no softmax.
  Cell<Real> state_;
  Cell<Real> ahead_[kChunk<Real>];
};

// Walks the positions from `first`, one for each of the `walkers` threads.
template <class Real>
__device__ __forceinline__ void walk_tile(const Batch& batch, const Lattice<Real>& lattice,
                                          const Walk& walk, Index first, int walkers,
                                          WarpEdges<Real>& warp_edges) {
  constexpr int kFrames = kChunk<Real>;
  const Group group(walkers < kWarp ? walkers : kWarp);
  const int rank = static_cast<int>(threadIdx.x) % walkers;
  const int warp = rank / kWarp;
  const bool is_last_tile = first + walkers > walk.label_length;
  const int last_warp =
      static_cast<int>(is_last_tile ? walk.label_length - first : walkers - 1) / kWarp;
  const Index chunks = walk.frames / kFrames + 1;
  const Index tile_edge = walk.number * (batch.sizes.frames + 1);
  Walker<Real> walker(batch, lattice, walk, first + rank);

  for (Index stage = 0; stage < chunks + last_warp; ++stage) {
    const Index chunk = stage - warp;
    if (warp <= last_warp && chunk >= 0 && chunk < chunks) {
      const int own_edge = (2 * warp + static_cast<int>(chunk & 1)) * kFrames;
      CTC_UNROLL
      for (int slot = 0; slot < kFrames; ++slot) {
        const Index step = chunk * kFrames + slot;
        if (step > walk.frames) continue;
        Weight<Real> left = group.from_lane_before(walker.label_state());
        if (group.lane == 0) {
          left = zero_weight<Real>();
          if (warp > 0) left = warp_edges.load(own_edge - 2 * kFrames + slot);
          if (warp == 0 && first > 0) left = lattice.tile_edges.load(tile_edge + step);
        }
        if (group.lane == kWarp - 1) {
          if (warp < last_warp) warp_edges.store(own_edge + slot, walker.label_state());
          // The first warp has read this step's old value, stages ago.
          if (warp == last_warp && !is_last_tile)
            lattice.tile_edges.store(tile_edge + step, walker.label_state());
        }
        if (step < walk.frames) {
          walker.take_step(step, slot, left);
        } else {
          walker.finish(left);
        }
      }
    }
    if (last_warp > 0) __syncthreads();
  }
}

// `walkers` is the block's size, or a group's width.
template <class Real>
__global__ void __launch_bounds__(kMostWalkers, 1)
    walk_lattices(Batch batch, Lattice<Real> lattice, int walkers) {
  __shared__ WarpEdges<Real> warp_edges;
  const Index number = Index{blockIdx.x} * (blockDim.x / walkers) + threadIdx.x / walkers;
  const int directions = lattice.forward.exists() ? 2 : 1;
  const Index n = number / directions;
  if (n >= batch.sizes.batch || batch.faults.load(n) != 0) return;
  const Sample sample = batch.samples.load(n);
  const Walk walk{number, n, number % directions == 1, sample.frames, sample.label_length};
  for (Index first = 0; first <= walk.label_length; first += walkers)
    walk_tile(batch, lattice, walk, first, walkers, warp_edges);
}

}  // namespace ctc::gpu
