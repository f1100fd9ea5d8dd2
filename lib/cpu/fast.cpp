#include "cpu/fast.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <future>

#include "cpu/arbitrary_precision.h"
#include "cpu/fast_kernel.h"

namespace ctc {
namespace {

// About 100 microseconds of work, several times the cost of starting a thread.
constexpr std::size_t kCellsForAThread = 50'000;

void evaluate_sample(const Problem& problem, std::size_t n, const FastOptions& options,
                     KernelWorkspace& workspace, Evaluation& result) {
  const Shape& shape = problem.shape;
  const std::size_t frames = problem.real_frames(n);
  const bool has_gradient = !result.gradient.empty();
  const KernelSample sample{
      .input = frames > 0 ? problem.frame(0, n).data() : nullptr,
      .gradient = has_gradient ? result.gradient.data() + shape.offset(0, n) : nullptr,
      .frame_stride = shape.batch * shape.classes,
      .frames = frames,
      .classes = shape.classes,
      .label = problem.labels[n],
      .blank = static_cast<std::size_t>(problem.blank),
      .normalise = problem.kind != InputKind::scores,
      .max_table_bytes = options.max_table_bytes};

  std::optional<double> loss = kInfinity;
  if (frames >= frames_needed(problem.labels[n])) {
    loss = run_fast_kernel(sample, workspace);
  } else if (!has_right_answer(problem, n)) {
    loss = kNan;
  }
  if (!loss) {
    return replace_sample(shape, n, evaluate_mpfr(select_samples(problem, std::array{n})), result);
  }
  result.loss[n] = *loss;
  if (!std::isfinite(*loss)) {
    fill_gradient(shape, n, 0, frames, std::isnan(*loss) ? *loss : 0, result.gradient);
  }
  fill_gradient(shape, n, frames, shape.frames, 0, result.gradient);
}

std::size_t useful_threads(const Problem& problem, unsigned allowed) {
  return std::min({std::size_t{allowed}, problem.shape.batch, problem.cells() / kCellsForAThread});
}

}  // namespace

Evaluation evaluate_fast(const Problem& problem, const FastOptions& options) {
  Evaluation result;
  evaluate_fast(problem, options, result);
  return result;
}

void evaluate_fast(const Problem& problem, const FastOptions& options, Evaluation& result) {
  result.loss.resize(problem.shape.batch);
  result.gradient.resize(options.gradient ? problem.shape.size() : 0);
  const std::size_t batch = problem.shape.batch;
  const std::size_t threads = std::max<std::size_t>(useful_threads(problem, options.threads), 1);
  const std::size_t share = (batch + threads - 1) / threads;
  // The caller keeps its helpers' workspaces too, since fresh pages cost more than a thread.
  thread_local std::vector<KernelWorkspace> workspaces;
  workspaces.resize(std::max(workspaces.size(), threads));
  std::atomic<std::size_t> next_ticket = 0;
  const auto take_samples = [&](KernelWorkspace* workspace) {
    for (std::size_t ticket = next_ticket++; ticket < share * threads; ticket = next_ticket++) {
      // Neighbouring samples share cache lines, so successive tickets are for distant ones.
      const std::size_t n = ticket % threads * share + ticket / threads;
      if (n < batch) evaluate_sample(problem, n, options, *workspace, result);
    }
  };
  std::vector<std::future<void>> helpers;
  for (std::size_t helper = 1; helper < threads; ++helper)
    helpers.push_back(std::async(std::launch::async, take_samples, &workspaces[helper]));
  take_samples(workspaces.data());
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace ctc
