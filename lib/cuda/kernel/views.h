#pragma once

#include "cuda/ctc_loss.h"
#include "cuda/kernel/weight.h"

// What the kernels are handed: the caller's arrays, and the parts of the workspace.

namespace ctc::gpu {

inline __host__ __device__ Index divide_up(Index count, Index size) {
  return (count + size - 1) / size;
}

// The nearest number from 0 to `most`.
inline __device__ int within(Index number, int most) {
  return number < 0 ? 0 : static_cast<int>(number < most ? number : most);
}

struct IntegerArray {
  const std::int32_t* narrow;
  const std::int64_t* wide;

  [[nodiscard]] __device__ Index operator[](Index i) const {
    return wide != nullptr ? wide[i] : narrow[i];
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
  unsigned* status;
  Sample* samples;
  unsigned* faults;         // For each sample.
  unsigned* lacks_softmax;  // For each sample: 1 if a frame has none, as with a NaN.
  Link* links;              // [batch][max_label_length]

  [[nodiscard]] __device__ Link link(Index n, Index place) const {
    return links[n * sizes.max_label_length + place];
  }
  // Where a frame starts in the emissions, and in the table of paths.
  [[nodiscard]] __device__ Index lattice_row(Index n, Index t) const {
    return (n * sizes.frames + t) * (sizes.max_label_length + 1);
  }
  [[nodiscard]] __device__ Index state_of(Index n, bool is_backward, Index position) const {
    return ((is_backward ? sizes.batch : 0) + n) * (sizes.max_label_length + 1) + position;
  }
  // What the reduction divides a sample's loss by.
  [[nodiscard]] __device__ double divisor_of(const Sample& sample) const {
    if (reduction != Reduce::mean) return 1;
    return static_cast<double>(sizes.batch) *
           static_cast<double>(sample.label_length > 1 ? sample.label_length : 1);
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

template <class Real>
struct alignas(2 * sizeof(Real)) Softmax {
  Real peak;
  Real factor;

  [[nodiscard]] __device__ Real probability(Real input) const {
    return std::exp(input - peak) * factor;
  }
};

// Position i of the lattice has two states: the blank before place i of the label, and that place.
template <class Real>
struct alignas(4 * sizeof(Real)) Cell {
  Weight<Real> blank;
  Weight<Real> label;

  __device__ Cell operator*(const Cell& other) const {
    return {blank * other.blank, label * other.label};
  }
};

template <class Real>
__device__ Cell<Real> rescaled(const Cell<Real>& cell) {
  return {rescaled(cell.blank), rescaled(cell.label)};
}

template <class Real>
struct Lattice {
  Softmax<Real>* softmax;   // For each row.
  Weight<Real>* emissions;  // In each row, the blank's and then each place's.
  // The table: the paths through each state of each frame. Absent without a gradient.
  Weight<Real>* blank_paths;
  Weight<Real>* label_paths;  // Place p is at 1 + p, as in the emissions.
  Cell<Real>* states;         // Where each walk stopped.
  Weight<Real>* tile_edges;   // [walk][frames + a chunk]
  Real* losses;               // Each sample's own.
  const Real* grad_output;
};

// The derivative of the result by sample n's own loss.
template <class Real>
__device__ Real upstream_of(const Batch& batch, const Lattice<Real>& lattice, Index n,
                            const Sample& sample) {
  const Index loss = batch.reduction == Reduce::none ? n : 0;
  const Real given = lattice.grad_output != nullptr ? lattice.grad_output[loss] : 1;
  return given / static_cast<Real>(batch.divisor_of(sample));
}

}  // namespace ctc::gpu
