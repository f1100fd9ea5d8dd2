#include <nlohmann/json.hpp>

#include <algorithm>
#include <chrono>

#include "case/synthetic.h"
#include "cpu/fast.h"
#include "packed_batch.h"
#include "probes.h"

namespace ctc {
namespace {

// scripts/gpu/time_torch.py times PyTorch in the same way.
constexpr int kRounds = 7;
constexpr int kCallsInRound = 20;

// The time for one call, in the median round.
double seconds_for(const std::function<void()>& enqueue, gpu::Stream stream) {
  std::array<double, kRounds> rounds{};
  for (double& seconds : rounds) {
    gpu::synchronise(stream);
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < kCallsInRound; ++call) enqueue();
    gpu::synchronise(stream);
    seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(rounds);
  return rounds[kRounds / 2] / kCallsInRound;
}

// `prepare(batch, buffers)` gives the call to time. A fast wrong answer shows in the error.
template <class Prepare>
Json time_one(const Problem& problem, const Evaluation& right, gpu::Stream stream,
              Prepare prepare) {
  PackedBatch batch(problem, Dtype::float32);
  GuardedBuffers buffers(stream);
  try {
    const std::function<void()> enqueue = prepare(batch, buffers);
    const double seconds = seconds_for(enqueue, stream);
    const std::vector<std::string> memory_faults = buffers.collect();
    return {{"seconds", seconds},
            {"gradient_error", number_json(largest_error(batch.gradient(), right.gradient))},
            {"memory_faults", memory_faults}};
  } catch (const CudnnError& error) {
    return {{"raised", error.what()}};
  }
}

}  // namespace

Json time_kernels(const Shape& shape, std::size_t label_length) {
  const Problem problem = random_batch(shape, label_length);
  const Evaluation right = evaluate_fast(problem);
  const gpu::Stream stream = gpu::use_device(0);
  Json times;
  times["ours"] =
      time_one(problem, right, stream, [&](PackedBatch& batch, GuardedBuffers& buffers) {
        return [stream, call = batch.kernel_call(buffers)] { gpu::enqueue_ctc_loss(call, stream); };
      });
  const CudnnLibrary library;
  const CudnnSession session(library, stream);
  for (const CudnnEntry entry : {CudnnEntry::v8, CudnnEntry::legacy}) {
    times["cudnn-" + name_of(entry)] =
        time_one(problem, right, stream, [&](PackedBatch& batch, GuardedBuffers& buffers) {
          CudnnSettings settings = batch.cudnn_settings();
          settings.entry = entry;
          return session.prepare(settings, batch.cudnn_tensors(), buffers);
        });
  }
  return times;
}

}  // namespace ctc
