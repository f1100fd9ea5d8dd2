// The limit of fuzzing: LibTorch's float32 log_softmax, forward and backward on the fuzzer's own
// tiny cases, with no isolation, no check and no generation. scripts/benchmark.py sets a fuzz
// beside it.

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <benchmark/benchmark.h>
#include <torch/csrc/autograd/autograd.h>

#include "case/validity.h"
#include "fuzz/generator.h"

namespace ctc {
namespace {

constexpr std::size_t kCases = 1024;

struct BareCall {
  at::Tensor logits;
  at::Tensor labels;
  std::vector<std::int64_t> input_lengths;
  std::vector<std::int64_t> label_lengths;
  std::int64_t blank;
};

BareCall bare_call(const Problem& problem) {
  BareCall call{.input_lengths = problem.input_lengths, .blank = problem.blank};
  std::vector<std::int64_t> labels;
  for (const Label& label : problem.labels) {
    labels.insert(labels.end(), label.begin(), label.end());
    call.label_lengths.push_back(std::ssize(label));
  }
  call.labels = at::tensor(labels);
  call.logits = at::tensor(problem.input)
                    .view({static_cast<std::int64_t>(problem.shape.frames),
                           static_cast<std::int64_t>(problem.shape.batch), -1})
                    .to(at::kFloat)
                    .set_requires_grad(true);
  return call;
}

void bare_loop(benchmark::State& state) {
  at::set_num_threads(1);
  const Generator generator(1, Profile::tiny, {});
  std::vector<BareCall> calls;
  for (std::uint64_t index = 0; calls.size() < kCases; ++index) {
    const Problem problem = generator.generate(index).problem;
    if (problem.shape.size() > 0 && find_violations(problem).empty())
      calls.push_back(bare_call(problem));
  }
  for (std::size_t i = 0; state.KeepRunning(); ++i) {
    const BareCall& call = calls[i % kCases];
    const at::Tensor loss =
        at::ctc_loss(call.logits.log_softmax(-1), call.labels, call.input_lengths,
                     call.label_lengths, call.blank, at::Reduction::Sum);
    benchmark::DoNotOptimize(torch::autograd::grad({loss}, {call.logits}));
  }
  state.SetItemsProcessed(state.iterations());
}

BENCHMARK(bare_loop)->MinTime(2);

}  // namespace
}  // namespace ctc

BENCHMARK_MAIN();
