#pragma once

#include "cuda/kernel/group.h"
#include "cuda/kernel/views.h"

namespace ctc::gpu {

inline constexpr int kMostSummingThreads = 256;

// What the reduction divides a sample's loss by.
static __device__ double divisor_of(const Batch& batch, const Sample& sample) {
  if (batch.reduction != Reduce::mean) return 1;
  return static_cast<double>(batch.sizes.batch) *
         static_cast<double>(sample.label_length > 1 ? sample.label_length : 1);
}

// One block, whose size is a power of two.
template <class Real>
__global__ void write_losses(Batch batch, Lattice<Real> lattice, DeviceArray<Real> output) {
  __shared__ SharedArray<double, kMostSummingThreads> sums;
  const int thread = static_cast<int>(threadIdx.x);
  double sum = 0;
  for (Index n = thread; n < batch.sizes.batch; n += blockDim.x) {
    Real loss = batch.faults.load(n) == 0 ? lattice.losses.load(n) : static_cast<Real>(NAN);
    if (batch.zero_infinity && loss == static_cast<Real>(INFINITY)) loss = 0;
    if (batch.reduction == Reduce::none) output.store(n, loss);
    sum += loss / divisor_of(batch, batch.samples.load(n));
  }
  if (batch.reduction == Reduce::none) return;
  for (int half = static_cast<int>(blockDim.x) / 2; half > 0; half /= 2) {
    if (thread >= half && thread < 2 * half) sums.store(thread, sum);
    __syncthreads();
    if (thread < half) sum += sums.load(thread + half);
  }
  const bool is_mean_of_nothing = batch.reduction == Reduce::mean && batch.sizes.batch == 0;
  if (thread == 0) output.store(0, static_cast<Real>(is_mean_of_nothing ? NAN : sum));
}

// A group for each frame. It writes the whole row as if no path used it, in adjacent words, and
// then corrects the few classes that the label has.
template <class Real, class Stored>
__global__ void write_gradient(Batch batch, Lattice<Real> lattice, DeviceArray<const Stored> input,
                               DeviceArray<const Real> grad_output, DeviceArray<Stored> gradient,
                               int lanes) {
  const Group group(lanes);
  if (group.index() >= batch.sizes.frames * batch.sizes.batch) return;
  const Row row(batch, group.index());
  const Sample sample = batch.samples.load(row.n);
  const bool is_real = row.t < sample.frames && batch.faults.load(row.n) == 0;
  const Real loss = is_real ? lattice.losses.load(row.n) : 0;
  if (!is_real || !(loss < static_cast<Real>(INFINITY))) {
    const auto filler = static_cast<Stored>(std::isnan(loss) ? loss : Real{0});
    for (Index id = group.lane; id < batch.sizes.classes; id += lanes)
      gradient.store(row.start + id, filler);
    return;
  }

  const Softmax<Real> softmax = lattice.softmax.load(row.number);
  const Real given =
      grad_output.exists() ? grad_output.load(batch.reduction == Reduce::none ? row.n : 0) : 1;
  const Real upstream = given / static_cast<Real>(divisor_of(batch, sample));
  const auto write = [&](Index id, Real posterior) {
    Real probability = 0;
    if (batch.kind != Input::scores)
      probability =
          std::exp(static_cast<Real>(input.load(row.start + id)) - softmax.peak) * softmax.factor;
    gradient.store(row.start + id, static_cast<Stored>(upstream * (probability - posterior)));
  };
  for (Index id = group.lane; id < batch.sizes.classes; id += lanes) write(id, 0);

  const Index length = sample.label_length;
  const Index cells = batch.lattice_row(row.n, row.t);
  const auto through_place = [&](Index place) {
    return lattice.forward.load(cells + place).label *
           lattice.backward.load(cells + length - 1 - place).label;
  };
  Weight<Real> blanks = zero_weight<Real>();
  Weight<Real> places = zero_weight<Real>();
  for (Index i = group.lane; i <= length; i += lanes) {
    blanks = blanks + lattice.forward.load(cells + i).blank *
                          lattice.backward.load(cells + length - i).blank;
    if (i < length) places = places + through_place(i);
  }
  blanks = group.sum(blanks);
  // The frame's own total, and not the loss: the error that its states share then cancels.
  const Weight<Real> total = blanks + group.sum(places);

  group.wait();
  if (group.lane == 0) write(batch.blank, share_of(blanks, total));
  for (Index first = group.lane; first < length; first += lanes) {
    const Link link = batch.link(row.n, first);
    if (!link.starts_chain) continue;
    Weight<Real> paths = through_place(first);
    for (Index place = link.next; place < length; place = batch.link(row.n, place).next)
      paths = paths + through_place(place);
    write(link.id, share_of(paths, total));
  }
}

}  // namespace ctc::gpu
