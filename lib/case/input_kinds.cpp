#include "case/input_kinds.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "case/log_sum_exp.h"

namespace ctc {
namespace {

// Rounding normalised log-probs moves their sum by up to u times their entropy, at most u ln C,
// and a softmax that was itself taken in half adds as much again.
double defect_limit(Dtype dtype, std::size_t classes) {
  const double half_rounding =
      2 * format_of(dtype).unit_roundoff * (1 + std::log(static_cast<double>(classes)));
  return std::max(1e-3, half_rounding);
}

// 0 for a frame that has no softmax.
double log_sum(InputKind kind, std::span<const double> frame) {
  if (kind != InputKind::probs) return log_sum_exp(frame).value_or(0);
  return has_softmax(frame) ? std::log(std::accumulate(frame.begin(), frame.end(), 0.0)) : 0;
}

// Rounding keeps the bits of a float, the usual NaN included. With no branch, the loop vectorises.
bool are_floats(std::span<const double> values) {
  std::uint64_t changed = 0;
  for (const double value : values) {
    const double rounded = static_cast<float>(value);
    changed |= std::bit_cast<std::uint64_t>(rounded) ^ std::bit_cast<std::uint64_t>(value);
  }
  return changed == 0;
}

void round_input(Problem& problem, Dtype dtype) {
  if (dtype == Dtype::float64) return;
  if (dtype == Dtype::float32) {
    for (double& value : problem.input) value = static_cast<float>(value);
  } else {
    for (double& value : problem.input) value = round_to(dtype, value);
  }
}

}  // namespace

std::optional<FrameSum> find_unnormalised_frame(const Problem& problem, Dtype dtype) {
  std::optional<FrameSum> worst;
  double worst_defect = defect_limit(dtype, problem.shape.classes);
  for (std::size_t n = 0; n < problem.shape.batch; ++n) {
    for (std::size_t t = 0; t < problem.real_frames(n); ++t) {
      const double value = log_sum(problem.kind, problem.frame(t, n));
      if (std::abs(value) <= worst_defect) continue;
      worst_defect = std::abs(value);
      worst = {t, n, value};
    }
  }
  return worst;
}

std::optional<Dtype> half_type_that_explains(const Problem& problem) {
  for (const Dtype half : {Dtype::bfloat16, Dtype::float16}) {
    const auto fits = [&](double value) {
      return std::isnan(value) || round_to(half, value) == value;
    };
    bool holds_all = true;
    for (std::size_t n = 0; n < problem.shape.batch; ++n) {
      for (std::size_t t = 0; holds_all && t < problem.real_frames(n); ++t)
        holds_all = std::ranges::all_of(problem.frame(t, n), fits);
    }
    if (holds_all && !find_unnormalised_frame(problem, half)) return half;
  }
  return std::nullopt;
}

std::string dtype_advice(Dtype half) {
  return "these are " + name_of(half) + " values, and their rounding would explain that; " +
         R"(set "dtype": ")" + name_of(half) + R"(" in the case's "call", or in its archive)";
}

double summed_defect(const Problem& problem, std::size_t sample) {
  if (problem.kind == InputKind::logits) return 0;
  double sum = 0;
  for (std::size_t t = 0; t < problem.real_frames(sample); ++t) {
    sum += std::abs(log_sum(problem.kind, problem.frame(t, sample)));
  }
  return sum;
}

Problem as_received(Problem problem, Dtype dtype) {
  const bool takes_log = problem.kind == InputKind::probs;
  round_input(problem, dtype);
  problem = as_written(std::move(problem), dtype);
  if (takes_log) round_input(problem, dtype);
  return problem;
}

bool is_received_unchanged(const Problem& problem, Dtype dtype) {
  if (problem.kind == InputKind::probs || is_half(dtype)) return false;
  return (dtype == Dtype::float64 || are_floats(problem.input)) &&
         (problem.kind != InputKind::log_probs || !find_unnormalised_frame(problem, dtype));
}

Problem as_written(Problem problem, Dtype coarsest) {
  if (problem.kind == InputKind::probs) {
    for (double& value : problem.input) value = std::log(value);
    problem.kind = InputKind::log_probs;
  } else if (problem.kind == InputKind::log_probs && find_unnormalised_frame(problem, coarsest)) {
    problem.kind = InputKind::scores;
  }
  return problem;
}

}  // namespace ctc
