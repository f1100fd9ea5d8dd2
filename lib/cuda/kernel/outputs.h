#pragma once

#include "cuda/kernel/row_part.h"

namespace ctc::gpu {

// Enough that a lane's loads overlap, and that the shuffles are a small part of its work.
inline constexpr int kItemsInThread = 4;

template <class Real>
__device__ Real loss_of(const Batch& batch, const Lattice<Real>& lattice, Index n, Index length) {
  if (batch.faults[n] != 0 || batch.lacks_softmax[n] != 0) return static_cast<Real>(NAN);
  const double loss = -log_of(lattice.states[batch.state_of(n, false, length)].blank);
  // Rounding can lift a probability of nearly 1 above it.
  return batch.kind != Input::scores && loss < 0 ? 0 : static_cast<Real>(loss);
}

// One group.
template <class Real>
__global__ void write_losses(Batch batch, Lattice<Real> lattice, Real* output, int lanes) {
  const Group group(lanes);
  if (group.index() > 0) return;
  double sum = 0;
  for (Index n = group.lane; n < batch.sizes.batch; n += lanes) {
    const Sample sample = batch.samples[n];
    Real loss = loss_of(batch, lattice, n, sample.label_length);
    lattice.losses[n] = loss;
    if (batch.zero_infinity && loss == static_cast<Real>(INFINITY)) loss = 0;
    if (batch.reduction == Reduce::none) output[n] = loss;
    sum += loss / batch.divisor_of(sample);
  }
  if (batch.reduction == Reduce::none) return;
  sum = group.sum(sum);
  const bool is_mean_of_nothing = batch.reduction == Reduce::mean && batch.sizes.batch == 0;
  if (group.lane == 0) output[0] = static_cast<Real>(is_mean_of_nothing ? NAN : sum);
}

// The paths through all blanks and through all places, in the table's row at `start`.
template <class Real>
__device__ Cell<Real> sum_paths(const Lattice<Real>& lattice, Index start, Index positions,
                                const Group& group) {
  const Cell<Real> none{zero_weight<Real>(), zero_weight<Real>()};
  Cell<Real> sum = none;
  for (Index first = group.lane; first < positions; first += kItemsInThread * group.width) {
    Cell<Real> cells[kItemsInThread];
    CTC_UNROLL
    for (int item = 0; item < kItemsInThread; ++item) {
      const Index i = first + item * group.width;
      cells[item] = none;
      if (i < positions) cells[item].blank = lattice.blank_paths[start + i];
      if (i < positions && i > 0) cells[item].label = lattice.label_paths[start + i];
    }
    CTC_UNROLL
    for (const Cell<Real>& cell : cells) sum = {sum.blank + cell.blank, sum.label + cell.label};
  }
  return {group.sum(sum.blank), group.sum(sum.label)};
}

// A group for each frame. It corrects the few classes that the label has, which read_frames wrote
// as if no path used them. It fills the rows of padded frames and of samples with no finite loss.
template <class Real, class Stored>
__global__ void __launch_bounds__(kUsualBlock, 1)
    finish_gradient(Batch batch, Lattice<Real> lattice, Rows<Stored> rows, int lanes) {
  const Group group(lanes);
  if (group.index() >= batch.sizes.frames * batch.sizes.batch) return;
  const Row row(batch, group.index());
  const Sample sample = batch.samples[row.n];
  const bool is_real = row.t < sample.frames && batch.faults[row.n] == 0;
  const Real loss = is_real ? lattice.losses[row.n] : 0;
  const bool has_paths = is_real && loss < static_cast<Real>(INFINITY);
  const Index length = sample.label_length;
  const Index start = batch.lattice_row(row.n, row.t);
  const Cell<Real> all = sum_paths(lattice, start, has_paths ? length + 1 : 0, group);
  if (!has_paths) {
    const auto filler = static_cast<Stored>(std::isnan(loss) ? loss : Real{0});
    for (Index id = group.lane; id < batch.sizes.classes; id += lanes)
      rows.gradient[row.start + id] = filler;
    return;
  }

  // The frame's own total, and not the loss: the error that its states share then cancels.
  const Weight<Real> total = all.blank + all.label;
  const Softmax<Real> softmax = lattice.softmax[row.number];
  const Real upstream = upstream_of(batch, lattice, row.n, sample);
  const auto write = [&](Index id, const Weight<Real>& paths) {
    Real probability = 0;
    if (batch.kind != Input::scores)
      probability = softmax.probability(static_cast<Real>(rows.input[row.start + id]));
    rows.gradient[row.start + id] =
        static_cast<Stored>(upstream * (probability - share_of(paths, total)));
  };
  if (group.lane == 0) write(batch.blank, all.blank);
  for (Index first = group.lane; first < length; first += lanes) {
    const Link link = batch.link(row.n, first);
    if (!link.starts_chain) continue;
    Weight<Real> paths = lattice.label_paths[start + 1 + first];
    for (Index place = link.next; place < length; place = batch.link(row.n, place).next)
      paths = paths + lattice.label_paths[start + 1 + place];
    write(link.id, paths);
  }
}

}  // namespace ctc::gpu
