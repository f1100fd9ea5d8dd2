#pragma once

#include <limits>

#include "cuda/kernel/row_part.h"

namespace ctc::gpu {

template <class Real>
inline constexpr Real kLowest = std::numeric_limits<Real>::lowest();

// In one pass: the sum so far is rescaled when a later part of the row has a higher peak.
template <class Real, class Stored>
__device__ Softmax<Real> softmax_of(RowPart<Real, Stored>& part, Index classes,
                                    const Group& group) {
  Real peak = kLowest<Real>;  // Not -inf, or a part with only masked classes would give NaN.
  Real sum = 0;
  for (Index first = 0; first < classes; first += part.capacity()) {
    part.load(first);
    const Real old_peak = peak;
    part.for_each([&](Real value) { peak = std::fmax(peak, value); });
    peak = group.max(peak);
    if (first > 0) sum *= std::exp(old_peak - peak);
    part.for_each([&](Real value) { sum += std::exp(value - peak); });
  }
  return {peak, 1 / group.sum(sum)};
}

// A group for each frame, and the only pass over all classes. It takes the softmax, and writes the
// gradient as if no path used the frame. It also gathers the weights of the label's classes, so
// that the recursion reads adjacent words and computes no exp.
template <class Real, class Stored>
__global__ void __launch_bounds__(kWidestGroup, 1)
    read_frames(Batch batch, Lattice<Real> lattice, Rows<Stored> rows, int lanes) {
  const Group group(lanes);
  if (group.index() >= batch.sizes.frames * batch.sizes.batch) return;
  const Row row(batch, group.index());
  const Sample sample = batch.samples[row.n];
  if (row.t >= sample.frames || batch.faults[row.n] != 0) return;

  const Index classes = batch.sizes.classes;
  RowPart<Real, Stored> part(batch, rows, row, group);
  Softmax<Real> softmax{0, 1};
  if (batch.kind == Input::logits) softmax = softmax_of(part, classes, group);
  if (rows.gradient != nullptr) {
    const Real upstream = upstream_of(batch, lattice, row.n, sample);
    for (Index first = 0; first < classes; first += part.capacity()) {
      part.load(first);
      part.write_gradient([&](Real value) { return upstream * softmax.probability(value); });
    }
  }

  const auto emission = [&](Index id) {
    constexpr auto kInfinity = static_cast<Real>(INFINITY);
    const auto given = static_cast<Real>(rows.input[row.start + id]);
    if (!(given < kInfinity && softmax.factor < kInfinity))
      atomicOr(&batch.lacks_softmax[row.n], 1);
    return weight_from_log(given - softmax.peak) * Weight<Real>{softmax.factor, 0};
  };
  const Index start = batch.lattice_row(row.n, row.t);
  for (Index i = group.lane; i <= sample.label_length; i += lanes)
    lattice.emissions[start + i] = emission(i == 0 ? batch.blank : batch.link(row.n, i - 1).id);
  if (group.lane == 0) lattice.softmax[row.number] = softmax;
}

}  // namespace ctc::gpu
