// The fast float64 reference against LibTorch's float32 log_softmax + forward + backward, on one
// thread. Each iteration runs one and then the other, so that the ratio survives a noisy machine.

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <benchmark/benchmark.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/version.h>

#include <algorithm>
#include <chrono>

#include "case/synthetic.h"
#include "cpu/fast.h"

namespace ctc {
namespace {

template <class Action>
double seconds_for(Action action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void against_libtorch(benchmark::State& state) {
  const std::int64_t frames = state.range(0);
  const std::int64_t length = state.range(1);
  const std::int64_t classes = state.range(2);
  const std::int64_t batch = state.range(3);
  Problem problem = random_batch({static_cast<std::size_t>(frames), static_cast<std::size_t>(batch),
                                  static_cast<std::size_t>(classes)},
                                 length);
  const auto as_tensor = [&](std::vector<double>& values) {
    return at::from_blob(values.data(), {frames, batch, classes}, at::kDouble);
  };
  const at::Tensor logits = as_tensor(problem.input).to(at::kFloat).set_requires_grad(true);
  std::vector<std::int64_t> flat_labels;
  for (const Label& label : problem.labels)
    flat_labels.insert(flat_labels.end(), label.begin(), label.end());
  const at::Tensor labels = at::tensor(flat_labels);
  const std::vector<std::int64_t> label_lengths(batch, length);

  Evaluation ours;
  at::Tensor their_gradient;
  const auto run_ours = [&] { evaluate_fast(problem, {}, ours); };
  const auto run_theirs = [&] {
    const at::Tensor loss = at::ctc_loss(logits.log_softmax(-1), labels, problem.input_lengths,
                                         label_lengths, 0, at::Reduction::Sum);
    their_gradient = torch::autograd::grad({loss}, {logits}).at(0);
  };
  run_ours();
  run_theirs();
  if (!at::allclose(as_tensor(ours.gradient), their_gradient.to(at::kDouble), 0, 0.05)) {
    state.SkipWithError("the two gradients differ");
    return;
  }

  std::vector<double> our_seconds;
  std::vector<double> their_seconds;
  while (state.KeepRunning()) {
    our_seconds.push_back(seconds_for(run_ours));
    their_seconds.push_back(seconds_for(run_theirs));
  }
  state.counters["reference_ms"] = 1e3 * median(our_seconds);
  state.counters["libtorch_ms"] = 1e3 * median(their_seconds);
  state.counters["ratio"] = median(their_seconds) / median(our_seconds);
}

BENCHMARK(against_libtorch)
    ->ArgNames({"T", "L", "C", "N"})
    ->Args({8, 3, 5, 2})
    ->Args({50, 10, 20, 4})
    ->Args({150, 40, 28, 32})
    ->Args({150, 20, 5000, 8})
    ->Args({500, 100, 500, 16})
    ->Args({1500, 250, 32, 8})
    ->MinTime(2)
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace ctc

int main(int argc, char** argv) {
  at::set_num_threads(1);
  benchmark::Initialize(&argc, argv);
  benchmark::AddCustomContext("LibTorch", TORCH_VERSION);
  benchmark::AddCustomContext("Vector target", ctc::vector_target());
  benchmark::RunSpecifiedBenchmarks();
}
