#include <nlohmann/json.hpp>

#include "backends/cuda/kernel_call.h"
#include "case/synthetic.h"
#include "packed_batch.h"
#include "probes.h"

namespace ctc {
namespace {

// Ragged, with an empty label, a sample with no frames, and one with a label out of range.
Problem awkward_batch(const Shape& shape, std::size_t label_length) {
  Problem problem = random_batch(shape, label_length);
  problem.labels[1].clear();
  problem.input_lengths[1] /= 2;
  problem.input_lengths[2] = 0;
  problem.labels[3].back() = INT32_MAX;
  return problem;
}

gpu::CtcCall call_on_copies(const Problem& problem, Dtype dtype, PackedBatch& batch,
                            GuardedBuffers& buffers) {
  const auto size = [](std::size_t count) { return static_cast<std::int64_t>(count); };
  const Shape& shape = problem.shape;
  return {.sizes = {size(shape.frames), size(shape.batch), size(shape.classes),
                    size(problem.longest_label())},
          .element = element_of(dtype),
          .input = buffers.input("input", batch.input),
          .labels = {buffers.input("labels", batch.labels)},
          .label_count = size(batch.labels.size() / sizeof(int)),
          .input_lengths = {buffers.input("input_lengths", batch.input_lengths)},
          .label_lengths = {buffers.input("label_lengths", batch.label_lengths)},
          .loss = buffers.output("loss", batch.loss),
          .gradient = buffers.output("gradient", batch.gradient)};
}

}  // namespace

Json exercise_kernels() {
  const gpu::Stream stream = gpu::use_device(0);
  int calls = 0;
  // A row of over 8192 classes is read twice, in 16-byte pieces only if its size allows.
  for (const Problem& problem : {awkward_batch({5, 1075, 3}, 1), awkward_batch({12, 5, 5000}, 7),
                                 awkward_batch({3, 4, 8200}, 1), awkward_batch({3, 4, 8201}, 1),
                                 awkward_batch({40, 4, 30}, 31), awkward_batch({130, 4, 30}, 100),
                                 awkward_batch({560, 4, 90}, 530)}) {
    for (const Dtype dtype : kDtypes) {
      PackedBatch batch(problem, dtype);
      GuardedBuffers buffers(stream);
      gpu::CtcCall call = call_on_copies(problem, dtype, batch, buffers);
      unsigned status = 0;
      add_status_and_workspace(call, status, buffers);
      gpu::enqueue_ctc_loss(call, stream);
      call.gradient = nullptr;
      call.reduction = gpu::Reduce::mean;
      gpu::enqueue_ctc_loss(call, stream);
      calls += 2;
      if (const auto faults = buffers.collect(); !faults.empty())
        throw std::runtime_error("the kernel " + faults.front());
      if (status != gpu::kBadLabel)
        throw std::runtime_error("the status word is " + std::to_string(status));
    }
  }
  return {{"calls", calls}};
}

}  // namespace ctc
