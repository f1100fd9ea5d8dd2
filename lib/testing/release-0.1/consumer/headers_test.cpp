// The names that the user docs and examples/consumer of release 0.1 show, used as they show them.
// It must compile, link and pass with each later version.

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "case/case_reader.h"
#include "case/input_kinds.h"
#include "cpu/fast.h"
#include "cuda/ctc_loss.h"

namespace {

namespace gpu = ctc::gpu;

// One uniform frame of two classes, and the label [1].
bool is_right(double loss) { return std::abs(loss - std::log(2.0)) < 1e-12; }

template <class Real>
bool takes_own_arrays(const ctc::Problem& problem) {
  const std::vector<Real> input(2);
  std::vector<double> gradient(2);
  return is_right(ctc::evaluate_fast(problem, input, gradient).at(0)) &&
         std::abs(gradient[0] - 0.5) < 1e-12;
}

double kernel_loss(const ctc::Problem& problem) {
  const gpu::Stream stream = gpu::use_device(gpu::device_count() - 1);
  std::vector<gpu::DeviceMemory> held;
  const auto on_device = [&](const auto& values) {
    const auto bytes = std::as_bytes(std::span(values));
    std::byte* address = held.emplace_back(gpu::allocate(bytes.size())).get();
    gpu::upload(bytes, address, stream);
    return address;
  };
  const ctc::Label& label = problem.labels.at(0);
  std::vector<double> loss(1);
  std::byte* device_loss = on_device(loss);
  const auto size = [](std::size_t count) { return static_cast<std::int64_t>(count); };
  gpu::CtcCall call;
  call.sizes = {size(problem.shape.frames), size(problem.shape.batch), size(problem.shape.classes),
                size(problem.longest_label())};
  call.element = gpu::Element::float64;
  call.kind = problem.kind == ctc::InputKind::scores ? gpu::Input::scores : gpu::Input::logits;
  call.blank = problem.blank;
  call.input = on_device(problem.input);
  call.labels = {on_device(label), true};
  call.label_count = 1;
  call.input_lengths = {on_device(problem.input_lengths), true};
  call.label_lengths = {on_device(std::vector<std::int64_t>{1}), true};
  call.loss = device_loss;
  call.status = reinterpret_cast<unsigned*>(on_device(std::vector<unsigned>(1)));
  call.workspace_bytes = gpu::ctc_workspace_bytes(call.sizes, call.element, false);
  call.workspace = held.emplace_back(gpu::allocate(call.workspace_bytes)).get();
  gpu::enqueue_ctc_loss(call, stream);
  gpu::download(device_loss, std::as_writable_bytes(std::span(loss)), stream);
  return loss[0];
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  const ctc::Problem problem =
      ctc::as_received(ctc::read_case(argv[1]).problem, ctc::Dtype::float64);
  return is_right(ctc::evaluate_fast(problem).loss.at(0)) && takes_own_arrays<float>(problem) &&
                 takes_own_arrays<double>(problem) && is_right(kernel_loss(problem))
             ? 0
             : 1;
} catch (const gpu::DeviceError&) {
  return 3;
}
