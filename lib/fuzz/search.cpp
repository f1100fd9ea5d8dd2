#include "fuzz/search.h"

#include <algorithm>
#include <cmath>
#include <string_view>

namespace ctc {
namespace {

constexpr double kConvincingSeverity = 30;

// What "simpler" means: less of the first of these that differs.
enum Measure {
  kCalls,
  kSamples,
  kFrames,
  kLabels,
  kClasses,
  kOptions,
  kFields,
  kPadding,
  kIds,
  kNonZero,
  kUntidy,
  kMagnitude,
  kMeasures
};
using Complexity = std::array<double, kMeasures>;

void add_input(const Problem& problem, Complexity& total) {
  for (const double value : problem.input) {
    if (value == 0) continue;
    total[kNonZero] += 1;
    total[kUntidy] += std::isfinite(value) ? static_cast<double>(value != std::trunc(value)) : 2;
    if (std::isfinite(value)) total[kMagnitude] += std::log1p(std::abs(value));
  }
}

Complexity complexity(const Sequence& sequence) {
  Complexity total{};
  const auto add = [&](Measure measure, auto amount) {
    total[measure] += std::abs(static_cast<double>(amount));
  };
  for (const auto& [problem, fields] : sequence) {
    add(kCalls, 1);
    add(kSamples, problem.shape.batch);
    add(kFrames, problem.shape.frames);
    add(kClasses, problem.shape.classes);
    add(kOptions, 4 * static_cast<int>(problem.reduction) + static_cast<int>(problem.kind));
    add(kOptions, static_cast<int>(problem.zero_infinity) + static_cast<int>(problem.layout));
    add(kOptions, !problem.grad_output.empty());
    add(kFields, fields.size());
    add(kIds, 1e6 * static_cast<double>(problem.blank));
    for (std::size_t n = 0; n < problem.shape.batch; ++n) {
      add(kLabels, problem.labels[n].size());
      add(kPadding, static_cast<double>(problem.shape.frames) -
                        static_cast<double>(problem.input_lengths[n]));
      for (const std::int64_t id : problem.labels[n]) add(kIds, id);
    }
    for (const auto& [name, value] : fields) {
      if (const auto* number = std::get_if<std::int64_t>(&value)) add(kPadding, *number);
    }
    for (const double value : problem.grad_output)
      add(kUntidy, value == 1 ? 0 : 1 + static_cast<int>(value != 2));
    add_input(problem, total);
  }
  return total;
}

std::size_t fingerprint(const Sequence& sequence) {
  std::size_t hash = 0;
  const auto add = [&](const auto& values) {
    const std::string_view bytes(reinterpret_cast<const char*>(values.data()),
                                 values.size() * sizeof values[0]);
    hash = hash * 1'000'003 + std::hash<std::string_view>()(bytes);
  };
  add(complexity(sequence));
  for (const auto& [problem, fields] : sequence) {
    add(problem.input);
    add(problem.input_lengths);
    add(problem.grad_output);
    add(std::array{problem.zero_infinity});
    add(to_text(fields));
    std::ranges::for_each(problem.labels, add);
  }
  return hash;
}

void spend(std::size_t& budget, std::size_t amount) { budget -= std::min(budget, amount); }

}  // namespace

Search::Search(Lab& lab, Lab::Conditions conditions, Sequence start, Observation seen,
               ShrinkLimits limits, std::function<bool(const Observation&)> wanted)
    : lab_(lab),
      conditions_(conditions),
      best_(std::move(start)),
      seen_(std::move(seen)),
      left_(limits),
      wanted_(std::move(wanted)) {}

bool Search::exhausted() const {
  return left_.calls == 0 || left_.attempts == 0 || left_.cells == 0 || left_.deadline.has_passed();
}

bool Search::attempt(Sequence candidate) {
  if (exhausted() || complexity(candidate) >= complexity(best_) ||
      !tried_.insert(fingerprint(candidate)).second)
    return false;
  spend(left_.attempts, 1);
  spend(left_.calls, candidate.size());
  for (const Specimen& specimen : candidate) spend(left_.cells, specimen.problem.cells());
  // Left alone, shrinking ends where the error is barely over its bound, which convinces nobody.
  least_severity_ = std::max(least_severity_, std::min(seen_.severity / 4, kConvincingSeverity));
  Observation seen = lab_.observe(candidate, conditions_);
  if (seen.severity < least_severity_) return false;
  // It may move from an effect to its cause, such as from a wrong gradient to a wrong loss.
  if (!seen.symptom || !seen.symptom->explains(*seen_.symptom) || !wanted_(seen)) return false;
  if (seen.symptom->invalid_call && seen.scene().broken_rule != seen_.scene().broken_rule) {
    return false;
  }
  best_ = std::move(candidate);
  seen_ = std::move(seen);
  ++successes_;
  return true;
}

}  // namespace ctc
