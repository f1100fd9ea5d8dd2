// Usage: kernel_test CASE
// Compares the CUDA kernel's losses with the reference's, in float64.

#include <cmath>
#include <cstdio>
#include <span>
#include <vector>

#include "case/case_reader.h"
#include "case/input_kinds.h"
#include "cpu/fast.h"
#include "cuda/ctc_loss.h"

namespace {

namespace gpu = ctc::gpu;

constexpr int kSkipped = 77;

std::vector<double> kernel_losses(const ctc::Problem& problem) {
  const gpu::Stream stream = gpu::use_device(0);
  std::vector<gpu::DeviceMemory> held;
  const auto allocate = [&](std::size_t bytes) {
    return held.emplace_back(gpu::allocate(bytes)).get();
  };
  const auto on_device = [&](const auto& values) {
    const auto bytes = std::as_bytes(std::span(values));
    std::byte* address = allocate(bytes.size());
    gpu::upload(bytes, address, stream);
    return address;
  };
  std::vector<std::int64_t> labels;
  std::vector<std::int64_t> label_lengths;
  for (const ctc::Label& label : problem.labels) {
    labels.insert(labels.end(), label.begin(), label.end());
    label_lengths.push_back(std::ssize(label));
  }
  std::vector<double> losses(problem.shape.batch);
  std::byte* device_losses = on_device(losses);

  const auto size = [](std::size_t count) { return static_cast<std::int64_t>(count); };
  gpu::CtcCall call;
  call.sizes = {size(problem.shape.frames), size(problem.shape.batch), size(problem.shape.classes),
                size(problem.longest_label())};
  call.element = gpu::Element::float64;
  call.kind = problem.kind == ctc::InputKind::scores ? gpu::Input::scores : gpu::Input::logits;
  call.blank = problem.blank;
  call.input = on_device(problem.input);
  call.labels = {on_device(labels), true};
  call.label_count = std::ssize(labels);
  call.input_lengths = {on_device(problem.input_lengths), true};
  call.label_lengths = {on_device(label_lengths), true};
  call.loss = device_losses;
  call.status = reinterpret_cast<unsigned*>(allocate(sizeof(unsigned)));
  call.workspace_bytes = gpu::ctc_workspace_bytes(call.sizes, call.element, false);
  call.workspace = allocate(call.workspace_bytes);
  gpu::enqueue_ctc_loss(call, stream);
  gpu::download(device_losses, std::as_writable_bytes(std::span(losses)), stream);
  return losses;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  try {
    static_cast<void>(gpu::device_count());
  } catch (const gpu::DeviceError& error) {
    std::printf("skipped: %s\n", error.what());
    return kSkipped;
  }
  const ctc::Problem problem =
      ctc::as_received(ctc::read_case(argv[1]).problem, ctc::Dtype::float64);
  const std::vector<double> right = ctc::evaluate_fast(problem).loss;
  const std::vector<double> found = kernel_losses(problem);
  bool agree = true;
  for (std::size_t n = 0; n < right.size(); ++n) {
    std::printf("sample %zu: kernel %.15g, reference %.15g\n", n, found[n], right[n]);
    agree = agree && (found[n] == right[n] || std::abs(found[n] / right[n] - 1) <= 1e-9);
  }
  return agree ? 0 : 1;
}
