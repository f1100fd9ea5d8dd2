#pragma once

#include "cuda/ctc_loss.h"
#include "cuda/kernel/weight.h"

// What the kernels are handed: the caller's arrays, and the parts of the workspace.

namespace ctc::gpu {

struct IntegerArray {
  DeviceArray<const std::int32_t> narrow;
  DeviceArray<const std::int64_t> wide;

  [[nodiscard]] __device__ Index load(Index i) const {
    return wide.exists() ? wide.load(i) : narrow.load(i);
  }
};

// The caller's labels and lengths, not yet checked.
struct RawLabels {
  IntegerArray labels;
  IntegerArray input_lengths;
  IntegerArray label_lengths;
  Index count;
  bool are_padded;
  Index width;
};

// Both lengths are 0 if either was invalid.
struct Sample {
  Index frames;
  Index label_length;
  Index label_start;
};

// One place in a label. The places that have the same class form a chain.
struct Link {
  Index id;
  Index next;  // The label's length at the end of the chain.
  bool starts_chain;
};

struct Batch {
  Sizes sizes;
  Input kind;
  Index blank;
  Reduce reduction;
  bool zero_infinity;
  bool batch_major;
  DeviceArray<unsigned> status;
  DeviceArray<Sample> samples;
  DeviceArray<unsigned> faults;  // For each sample.
  DeviceArray<Link> links;       // [batch][max_label_length]

  [[nodiscard]] __device__ Link link(Index n, Index place) const {
    return links.load(n * sizes.max_label_length + place);
  }
  // Where a frame starts in the emissions, and in each direction's cells.
  [[nodiscard]] __device__ Index lattice_row(Index n, Index t) const {
    return (n * sizes.frames + t) * (sizes.max_label_length + 1);
  }
};

// A frame of the input, numbered in the order of memory.
struct Row {
  Index number;
  Index n;
  Index t;
  Index start;

  __device__ Row(const Batch& batch, Index row)
      : number(row),
        n(batch.batch_major ? row / batch.sizes.frames : row % batch.sizes.batch),
        t(batch.batch_major ? row % batch.sizes.frames : row / batch.sizes.batch),
        start(row * batch.sizes.classes) {}
};

// A class's probability is exp(input - peak) · factor.
template <class Real>
struct alignas(2 * sizeof(Real)) Softmax {
  Real peak;
  Real factor;
};

// Position i of the lattice has two states: the blank before place i of the label, and that place.
template <class Real>
struct alignas(4 * sizeof(Real)) Cell {
  Weight<Real> blank;
  Weight<Real> label;
};

template <class Real>
struct Lattice {
  DeviceArray<Softmax<Real>> softmax;   // For each row.
  DeviceArray<Weight<Real>> emissions;  // In each row, the blank's and then each place's.
  // The paths from the start to each state, with its emission. Absent without a gradient.
  DeviceArray<Cell<Real>> forward;
  // Those from the end, without it, at the positions of the reversed label.
  DeviceArray<Cell<Real>> backward;
  DeviceArray<Weight<Real>> tile_edges;  // [walk][frames + 1]
  DeviceArray<Real> losses;              // Each sample's own.
};

}  // namespace ctc::gpu
