#pragma once

#include "cuda/kernel/views.h"

// The only kernels that read the caller's labels and lengths. The others trust what these leave.

namespace ctc::gpu {

inline constexpr int kMostPlacingThreads = 256;

// One block, in which each thread has a run of samples. Concatenated labels need a prefix sum.
static __global__ void place_samples(Batch batch, RawLabels raw) {
  __shared__ Index run_totals[kMostPlacingThreads];
  const Sizes& sizes = batch.sizes;
  const int thread = static_cast<int>(threadIdx.x);
  const Index run = (sizes.batch + blockDim.x - 1) / blockDim.x;
  const Index first = thread * run;
  const Index end = first + run < sizes.batch ? first + run : sizes.batch;
  const auto fits = [&](Index length) {
    return length >= 0 && length <= sizes.max_label_length &&
           (!raw.are_padded || length <= raw.width);
  };
  const auto room_for = [&](Index length) {
    if (raw.are_padded) return raw.width;
    return fits(length) ? length : 0;
  };

  Index total = 0;
  for (Index n = first; n < end; ++n) total += room_for(raw.label_lengths[n]);
  run_totals[thread] = total;
  if (thread == 0) *batch.status = 0;
  __syncthreads();

  Index start = 0;
  for (int earlier = 0; earlier < thread; ++earlier) start += run_totals[earlier];
  for (Index n = first; n < end; ++n) {
    const Index frames = raw.input_lengths[n];
    const Index length = raw.label_lengths[n];
    unsigned faults = 0;
    if (frames < 0 || frames > sizes.frames) faults |= kBadInputLength;
    if (!fits(length) || start + length > raw.count) faults |= kBadLabelLength;
    if (faults != 0) atomicOr(batch.status, faults);
    batch.faults[n] = faults;
    batch.lacks_softmax[n] = 0;
    batch.samples[n] = faults == 0 ? Sample{frames, length, start} : Sample{0, 0, 0};
    start += room_for(length);
  }
}

// A thread for each place. The chains let one thread sum a class's posterior, with no atomics.
static __global__ void link_labels(Batch batch, RawLabels raw) {
  const Index thread = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  const Index n = thread / batch.sizes.max_label_length;
  const Index place = thread % batch.sizes.max_label_length;
  if (n >= batch.sizes.batch) return;
  const Sample sample = batch.samples[n];
  if (place >= sample.label_length) return;

  const auto id_at = [&](Index at) { return raw.labels[sample.label_start + at]; };
  const Index id = id_at(place);
  if (id < 0 || id >= batch.sizes.classes || id == batch.blank) {
    atomicOr(&batch.faults[n], kBadLabel);
    atomicOr(batch.status, kBadLabel);
  }
  Index next = place + 1;
  while (next < sample.label_length && id_at(next) != id) ++next;
  Index before = place - 1;
  while (before >= 0 && id_at(before) != id) --before;
  batch.links[thread] = {id, next, before < 0};
}

}  // namespace ctc::gpu
