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
// each chunk, and not for each frame. A label that outgrows the block takes a launch for each tile.
//
// A chunk issues all its loads, takes its steps in registers, and only then uses what it loaded.
// A GPU waits for loads in groups, so using one between the steps would wait for the newest too.
// Steps before the first frame or after the last fill up a chunk. They emit the blank with
// weight 1, which changes neither the first state nor the weight of the complete paths.

namespace ctc::gpu {

// The two walks share one table. Each fills its half of the frames on the way to the middle. In a
// second launch each goes on through the other's half, and multiplies what it finds there.
// The loss alone needs no table, and one whole forward walk.
enum class Leg { to_middle, from_middle, whole };

// This leaves each thread 168 registers.
inline constexpr int kMostWalkers = 384;

// The frames of a chunk. A thread holds three chunks of cells, at 24 registers each. With 32, the
// second leg spills.
template <class Real>
inline constexpr int kChunk = 24 / sizeof(Real);

// The edge that each warp reads, and the one that leaves the block. Each has room for two chunks:
// one being written, and one being read.
template <class Real>
using WarpEdges = Weight<Real>[2 * (kMostWalkers / kWarp + 1) * kChunk<Real>];

// One direction of one sample, in one leg.
template <class Real, Leg kLeg>
struct Walk {
  static constexpr int kDirections = kLeg == Leg::whole ? 1 : 2;

  __device__ Walk(const Batch& batch, const Group& group)
      : number(group.index()),
        n(number / kDirections),
        is_backward(number % kDirections == 1),
        sample(batch.samples[n]) {
    // Walks that share a warp must take equally many steps.
    const Index longest = group.width < kWarp ? batch.sizes.frames : sample.frames;
    const Index frames = kLeg == Leg::whole ? longest : (longest + 1) / 2;
    // A step after the last frame brings every complete path to the last blank.
    chunks = divide_up(frames + (kLeg == Leg::to_middle ? 0 : 1), kChunk<Real>);
    if (kLeg != Leg::whole) first_step = (sample.frames + (is_backward ? 1 : 0)) / 2;
    if (kLeg == Leg::to_middle) first_step -= chunks * kChunk<Real>;
  }

  Index number;
  Index n;
  bool is_backward;
  Sample sample;
  Index first_step = 0;
  Index chunks;
};

// One thread's part in a walk.
template <class Real, Leg kLeg>
class Walker {
 public:
  using Chunk = Cell<Real>[kChunk<Real>];

  __device__ Walker(const Batch& batch, const Lattice<Real>& lattice, const Walk<Real, kLeg>& walk,
                    Index position)
      : batch_(batch),
        lattice_(lattice),
        walk_(walk),
        is_in_lattice_(position <= walk.sample.label_length),
        blank_(walk.is_backward ? walk.sample.label_length - position : position),
        place_(position < walk.sample.label_length ? blank_ - (walk.is_backward ? 1 : 0)
                                                   : kNoPlace),
        saved_(batch.state_of(walk.n, walk.is_backward, position)),
        state_{position == 0 ? Weight<Real>{1, 0} : zero_weight<Real>(), zero_weight<Real>()} {
    // Rescaling changes nothing, but it waits for this load here, and not in each chunk.
    if (kLeg == Leg::from_middle && is_in_lattice_) state_ = rescaled(lattice.states[saved_]);
    if (position > 0 && place_ != kNoPlace)
      may_skip_blank_ = batch.link(walk.n, blank_ - 1).id != batch.link(walk.n, blank_).id;
  }

  [[nodiscard]] __device__ const Weight<Real>& label_state() const { return state_.label; }

  __device__ void load_emissions(Index chunk, Chunk& emissions) const {
    for_each_step(chunk, lattice_.emissions, lattice_.emissions + (1 + place_),
                  [&](int slot, bool is_frame, Column blanks, Column labels) {
                    emissions[slot] = {{1, 0}, zero_weight<Real>()};
                    if (is_frame) emissions[slot] = {*blanks, *labels};
                  });
  }

  __device__ void load_paths(Index chunk, Chunk& paths) const {
    for_each_frame_in_table(chunk, [&](int slot, Column blanks, Column labels) {
      paths[slot] = {*blanks, *labels};
    });
  }

  __device__ void store_paths(Index chunk, const Chunk& own, const Chunk& other) const {
    for_each_frame_in_table(chunk, [&](int slot, Column blanks, Column labels) {
      Cell<Real> paths = own[slot];
      if (kLeg == Leg::from_middle) paths = paths * other[slot];
      *blanks = paths.blank;
      *labels = paths.label;
    });
  }

  // `left` is the label state of the position before. Gives this walk's paths to the two states.
  // Only the forward walk's include the emission, so that the product has it once.
  __device__ Cell<Real> take_step(const Cell<Real>& emission, const Weight<Real>& left) {
    Cell<Real> arriving;
    arriving.blank = state_.blank + left;
    // By value: choosing between references would move the walker from registers to memory.
    Weight<Real> entering = state_.blank;
    if (may_skip_blank_) entering = arriving.blank;
    arriving.label = state_.label + entering;
    state_ = rescaled(arriving * emission);
    if (!walk_.is_backward) arriving = state_;
    return arriving;
  }

  __device__ void save_state() const {
    if (is_in_lattice_) lattice_.states[saved_] = state_;
  }

 private:
  using Column = Weight<Real>*;

  // The last position has only a blank. Its label state is never used.
  static constexpr Index kNoPlace = -1;

  // Moves two columns of arrays with a row for each frame along the steps of a chunk.
  template <class Visit>
  __device__ void for_each_step(Index chunk, Column blanks, Column labels, Visit visit) const {
    const Index step = walk_.first_step + chunk * kChunk<Real>;
    const Index row_step = (walk_.is_backward ? -1 : 1) * (batch_.sizes.max_label_length + 1);
    const auto visit_all = [&](auto is_frame) {
      Index move = batch_.lattice_row(walk_.n, walk_.is_backward ? walk_.sample.frames - 1 : 0) +
                   step * row_step;
      CTC_UNROLL
      for (int slot = 0; slot < kChunk<Real>; ++slot) {
        blanks += move;
        labels += move;
        visit(slot, is_frame(step + slot), blanks, labels);
        move = row_step;
      }
    };
    // Most chunks have only frames, and their code needs no tests.
    if (step >= 0 && step + kChunk<Real> <= walk_.sample.frames) {
      visit_all([](Index /*at*/) { return true; });
    } else {
      visit_all([&](Index at) { return at >= 0 && at < walk_.sample.frames; });
    }
  }

  template <class Visit>
  __device__ void for_each_frame_in_table(Index chunk, Visit visit) const {
    if (kLeg == Leg::whole || !is_in_lattice_) return;
    for_each_step(chunk, lattice_.blank_paths + blank_, lattice_.label_paths + (1 + place_),
                  [&](int slot, bool is_frame, Column blanks, Column labels) {
                    if (is_frame) visit(slot, blanks, labels);
                  });
  }

  const Batch& batch_;
  const Lattice<Real>& lattice_;
  const Walk<Real, kLeg>& walk_;
  const bool is_in_lattice_;
  const Index blank_;  // These two count along the label as it was given.
  const Index place_;
  const Index saved_;
  bool may_skip_blank_ = false;
  Cell<Real> state_;
};

// Walks the positions from `first`, one for each of the `walkers` threads of a group.
template <class Real, Leg kLeg>
__global__ void __launch_bounds__(kMostWalkers, 1)
    walk_lattices(Batch batch, Lattice<Real> lattice, Index first, int walkers) {
  __shared__ WarpEdges<Real> edges;
  const Group group(walkers);
  if (group.index() >= batch.sizes.batch * Walk<Real, kLeg>::kDirections) return;
  const Walk<Real, kLeg> walk(batch, group);
  if (batch.faults[walk.n] != 0 || first > walk.sample.label_length) return;

  constexpr int kFrames = kChunk<Real>;
  const int warp = group.lane / kWarp;
  const bool is_last_tile = first + group.width > walk.sample.label_length;
  const int last_warp = within(walk.sample.label_length - first, group.width - 1) / kWarp;
  const bool starts_warp = group.lane % kWarp == 0;
  const bool reads_edge = starts_warp && first + group.lane > 0;
  const bool writes_edge = group.lane % kWarp == kWarp - 1 && group.width > kWarp;
  const auto edge_of = [](int reader, Index chunk) {
    return (2 * reader + static_cast<int>(chunk & 1)) * kFrames;
  };
  const Index tile_edge = walk.number * (batch.sizes.frames + kFrames);
  Walker<Real, kLeg> walker(batch, lattice, walk, first + group.lane);
  Cell<Real> cells[kFrames]{};  // A chunk's emissions. Each step puts its paths in their place.

  // Chunk -1 only loads.
  for (Index chunk = -1 - warp; chunk < walk.chunks + last_warp - warp; ++chunk) {
    if (warp <= last_warp && chunk >= -1 && chunk < walk.chunks) {
      const Index next = chunk + 1;
      Cell<Real> next_emissions[kFrames];
      walker.load_emissions(next, next_emissions);
      const bool brings_edge = first > 0 && group.lane < kFrames && next < walk.chunks;
      Weight<Real> next_edge{};
      if (brings_edge) next_edge = lattice.tile_edges[tile_edge + next * kFrames + group.lane];

      if (chunk >= 0) {
        Cell<Real> other_paths[kFrames]{};
        if (kLeg == Leg::from_middle) walker.load_paths(chunk, other_paths);
        CTC_UNROLL
        for (int slot = 0; slot < kFrames; ++slot) {
          Weight<Real> edge = zero_weight<Real>();
          if (reads_edge) edge = edges[edge_of(warp, chunk) + slot];
          Weight<Real> left = group.from_lane_before(walker.label_state());
          if (starts_warp) left = edge;
          if (writes_edge) edges[edge_of(warp + 1, chunk) + slot] = walker.label_state();
          cells[slot] = walker.take_step(cells[slot], left);
        }
        walker.store_paths(chunk, cells, other_paths);
        // The first warp has read the old values here, stages ago.
        if (!is_last_tile && group.lane == group.width - 1) {
          for (int slot = 0; slot < kFrames; ++slot)
            lattice.tile_edges[tile_edge + chunk * kFrames + slot] =
                edges[edge_of(warp + 1, chunk) + slot];
        }
      }

      if (brings_edge) edges[edge_of(0, next) + group.lane] = next_edge;
      CTC_UNROLL
      for (int slot = 0; slot < kFrames; ++slot) cells[slot] = next_emissions[slot];
    }
    if (group.width > kWarp) __syncthreads();
  }
  walker.save_state();
}

}  // namespace ctc::gpu
