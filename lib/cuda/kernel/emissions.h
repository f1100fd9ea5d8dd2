#pragma once

#include "cuda/kernel/group.h"
#include "cuda/kernel/views.h"

namespace ctc::gpu {

// A group for each frame. It takes the softmax without writing it out, and gathers the weights of
// the label's classes, so that the recursion reads adjacent words and computes no exp.
// In a frame that has no softmax, the blank's mantissa is NaN.
template <class Real, class Stored>
__global__ void gather_emissions(Batch batch, Lattice<Real> lattice,
                                 DeviceArray<const Stored> input, int lanes) {
  const Group group(lanes);
  if (group.index() >= batch.sizes.frames * batch.sizes.batch) return;
  const Row row(batch, group.index());
  const Sample sample = batch.samples.load(row.n);
  if (row.t >= sample.frames || batch.faults.load(row.n) != 0) return;
  const auto value = [&](Index id) { return static_cast<Real>(input.load(row.start + id)); };

  Softmax<Real> softmax{0, 1};
  if (batch.kind == Input::logits) {
    Real peak = -static_cast<Real>(INFINITY);
    for (Index id = group.lane; id < batch.sizes.classes; id += lanes)
      peak = std::fmax(peak, value(id));
    peak = group.max(peak);
    Real sum = 0;
    for (Index id = group.lane; id < batch.sizes.classes; id += lanes)
      sum += std::exp(value(id) - peak);
    softmax = {peak, 1 / group.sum(sum)};
  }

  Real poison = 0;
  const auto emission = [&](Index id) {
    const Real given = value(id);
    if (!(given < static_cast<Real>(INFINITY))) poison = static_cast<Real>(NAN);
    return weight_from_log(given - softmax.peak) * Weight<Real>{softmax.factor, 0};
  };
  const Index start = batch.lattice_row(row.n, row.t);
  for (Index place = group.lane; place < sample.label_length; place += lanes)
    lattice.emissions.store(start + 1 + place, emission(batch.link(row.n, place).id));
  if (batch.kind != Input::logits) poison = group.sum(poison);
  if (group.lane > 0) return;
  const Weight<Real> blank = emission(batch.blank);
  lattice.emissions.store(start, {blank.mantissa + poison, blank.exponent});
  lattice.softmax.store(row.number, softmax);
}

}  // namespace ctc::gpu
