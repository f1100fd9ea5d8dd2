// Usage: ctc-conform-worker-cudnn
// Serves cuDNN, called directly on logits.

#include <algorithm>
#include <climits>
#include <cmath>
#include <map>

#include "backends/cudnn/cudnn_ctc.h"
#include "backends/gpu/device_backend.h"
#include "backends/host_call.h"
#include "base/input_error.h"
#include "contract/torch_dispatch.h"
#include "cpu/evaluation.h"
#include "worker/serve.h"

namespace ctc {
namespace {

BackendInfo cudnn_info(const CudnnLibrary& library) {
  const Conventions conventions{
      .usual_call = call_on("cuda", LabelForm::concatenated),
      .offered = {{"requires_grad", {false}},
                  {"cudnn_entry", {"legacy"}},
                  {"cudnn_algorithm", {"non-deterministic"}}},
      .also_taken = {{"label_device", {"cpu"}},
                     {"input_length_device", {"cpu"}},
                     {"label_length_device", {"cpu"}},
                     {"deterministic", {}},
                     {"cudnn", {}}},
      .exclusions = {{{{"blank_first", {false}}}, "its blank is always 0"},
                     {{{"zero_infinity", {true}}}, "it has no zero_infinity"},
                     {{{"cudnn_entry", {"v8"}}, {"mixes_devices", {true}}},
                      "its v8 entry point takes every tensor on one GPU"}},
      .largest = {{"label_length", kLongestCudnnLabel}, {"elements", INT_MAX}},
      .infeasible_loss = kNan,
      .writes_padded_frames = false,
      .trusts_caller = true,
      .repeatable_paths = {"v8-deterministic", "legacy-deterministic"},
      .limits = {"float32 only, with blank 0 and labels of at most 255",
                 "it documents no loss for an infeasible sample, so that is not judged",
                 "reductions and the upstream gradient are applied after the call"}};
  return {.version = library.version(),
          .devices = {"cuda"},
          .conventions = conventions,
          .faults_on_overlong_labels = true,
          .library_folder = library.folder()};
}

// cuDNN has neither, so this adds them as a framework's binding would. A NaN is left as it is,
// since it may be the marker of an element that cuDNN did not write.
void apply_reduction_and_upstream(const Invocation& in, std::span<const std::byte> costs) {
  const Problem problem = unpack_problem(in, Dtype::float32);
  if (in.reduction == Reduction::none) {
    std::ranges::copy(costs, in.loss.begin());
  } else {
    const Evaluation own{decoded<double>(Dtype::float32, costs)};
    encode(Dtype::float32, reduce(problem, own).loss, in.loss);
  }
  const std::span gradient(reinterpret_cast<float*>(in.gradient.data()),
                           in.gradient.size() / sizeof(float));
  for (std::size_t i = 0; i < gradient.size(); ++i) {
    if (!std::isnan(gradient[i]))
      gradient[i] *= static_cast<float>(problem.upstream(i / in.shape.classes % in.shape.batch));
  }
}

// cuDNN loads its libraries and kernels in the first call that needs them.
void warm_up(const CudnnSession& session, gpu::Stream stream) {
  const std::array<float, 2> logits{};
  const std::array one{1};
  std::array<float, 3> outputs{};
  const auto integer = std::as_bytes(std::span(one));
  const auto output = std::as_writable_bytes(std::span(outputs));
  GuardedBuffers buffers(stream);
  try {
    session.prepare({.dims = {1, 1, 2}, .max_label_length = 1},
                    {std::as_bytes(std::span(logits)), integer, integer, integer,
                     output.first(sizeof(float)), output.subspan(sizeof(float))},
                    buffers)();
  } catch (const CudnnError&) {
    return;  // A real call will meet the same error, and report it.
  }
  gpu::synchronise(stream);
}

class CudnnBackend final : public DeviceBackend {
 public:
  explicit CudnnBackend(const CudnnLibrary& library)
      : DeviceBackend(cudnn_info(library), DevicePlatform::cuda), library_(library) {
    gpu::Stream stream = gpu::use_device(0);
    if (const auto why = open_session(0, stream))
      throw InputError("", *why, "use a cuDNN that suits the driver, on a GPU with free memory");
    warm_up(sessions_.at(0), stream);
  }

 private:
  // Returns why cuDNN cannot start on the device, if so. That is a skip, and never a finding.
  std::optional<std::string> open_session(int device, gpu::Stream stream) {
    try {
      sessions_.try_emplace(device, library_, stream);
      return std::nullopt;
    } catch (const CudnnError& error) {
      return std::string("cuDNN cannot start: ") + error.what();
    }
  }

  void run_on(gpu::Stream stream, const Invocation& in, Reply& reply) override {
    const Call& call = in.call;
    const int device = device_index(call.device);
    if (const auto why = open_session(device, stream)) return reply.end(Ending::skipped, *why);
    reply.path = name_of(call.cudnn_entry) + "-" + name_of(call.cudnn_algorithm);
    const CudnnSettings settings{
        .entry = call.cudnn_entry,
        .algorithm = call.cudnn_algorithm,
        .dims = {static_cast<int>(in.shape.frames), static_cast<int>(in.shape.batch),
                 static_cast<int>(in.shape.classes)},
        .max_label_length = std::max(1, static_cast<int>(longest_label(in)))};
    std::vector<std::byte> costs;  // Each starts as the marker of an unwritten value.
    for (std::size_t n = 0; n < in.shape.batch; ++n)
      costs.insert(costs.end(), in.loss.begin(), in.loss.begin() + sizeof(float));
    try {
      GuardedBuffers buffers(stream);
      const auto enqueue = sessions_.at(device).prepare(
          settings, {in.input, in.labels, in.input_lengths, in.label_lengths, costs, in.gradient},
          buffers);
      enqueue();
      if (in.timed_rounds > 0) reply.seconds = gpu::time_rounds(stream, in.timed_rounds, enqueue);
      reply.memory_faults = buffers.collect();
    } catch (const CudnnError& error) {
      gpu::synchronise(stream);  // If the error has spoilt the device, this says so.
      return reply.end(Ending::raised, error.what());
    }
    apply_reduction_and_upstream(in, costs);
    report_outputs(in, precision(call.dtype), reply);
  }

  CudnnLibrary library_;
  std::map<int, CudnnSession> sessions_;  // By device.
};

}  // namespace
}  // namespace ctc

int main() {
  return ctc::serve([] { return std::make_unique<ctc::CudnnBackend>(ctc::CudnnLibrary()); });
}
