#include "backends/gpu/variations.h"

#include <algorithm>
#include <cmath>

#include "backends/host_call.h"

namespace ctc {
namespace {

// Another order of atomic sums changes the rounding, and that is no fault.
constexpr double kRoundingOfAnotherOrder = 1e-3;

bool are_close(std::span<const std::byte> first, std::span<const std::byte> second,
               double tolerance) {
  const std::vector<double> own = decoded<double>(Dtype::float32, first);
  double largest = 0;
  for (const double value : own)
    largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  return std::ranges::equal(own, decoded<double>(Dtype::float32, second), [&](double a, double b) {
    if (!std::isfinite(a) || !std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
    return std::abs(a - b) <= tolerance * (std::abs(a) + largest / 100);
  });
}

class Trials {
 public:
  Trials(const FloatOutputs& outputs, const RunAgain& run_again)
      : outputs_(outputs), run_again_(run_again) {}
  Trials(const Trials&) = delete;
  Trials& operator=(const Trials&) = delete;
  ~Trials() { gpu::vary({}); }

  // A backend whose outputs change from one call to the next proves nothing.
  bool outputs_depend_on(const gpu::Variation& variation, double tolerance = 0) {
    if (gives_the_same(variation, tolerance)) return false;
    if (!repeats_) repeats_ = gives_the_same({}, 0);
    return *repeats_;
  }

 private:
  [[nodiscard]] bool gives_the_same(const gpu::Variation& variation, double tolerance) const {
    // They start as the first outputs, so what is never written is the same in both.
    std::vector loss(outputs_[0].begin(), outputs_[0].end());
    std::vector gradient(outputs_[1].begin(), outputs_[1].end());
    gpu::vary(variation);
    try {
      return run_again_({loss, gradient}) && are_close(outputs_[0], loss, tolerance) &&
             are_close(outputs_[1], gradient, tolerance);
    } catch (const gpu::Unsupported&) {
      // In reverse, a block may wait for one that has not run. That shows nothing.
      if (!variation.reverses_threads) throw;
      return true;
    }
  }

  const FloatOutputs& outputs_;
  const RunAgain& run_again_;
  std::optional<bool> repeats_;
};

SourceFault source_fault_of(const gpu::FaultInSource& fault, bool spoils_values) {
  return {.site = fault.site,
          .message = fault.message,
          .origins = fault.origins,
          .is_warning = fault.is_warning,
          .spoils_values = spoils_values,
          .sanitizer_tool = fault.sanitizer_tool};
}

}  // namespace

std::vector<SourceFault> try_variations(const std::vector<gpu::FaultInSource>& faults,
                                        const FloatOutputs& outputs, const RunAgain& run_again) {
  const std::vector<gpu::FaultInSource> undefined = gpu::take_undefined_values();
  const bool ran_whole = std::ranges::none_of(faults, &gpu::FaultInSource::halts);
  Trials trials(outputs, run_again);
  const bool order_matters =
      ran_whole && std::ranges::any_of(faults, &gpu::FaultInSource::depends_on_order) &&
      trials.outputs_depend_on({.reverses_threads = true}, kRoundingOfAnotherOrder);
  std::vector<SourceFault> all;
  for (const gpu::FaultInSource& fault : faults) {
    all.push_back(source_fault_of(fault, order_matters && fault.depends_on_order));
    if (all.back().spoils_values)
      all.back().message += "; the outputs change when the threads run in another order";
  }

  gpu::Variation at_every_site;
  for (const gpu::FaultInSource& shuffle : undefined)
    at_every_site.undefined_values.push_back(shuffle.site);
  if (undefined.empty() || !ran_whole || !trials.outputs_depend_on(at_every_site)) return all;
  const std::size_t others = all.size();
  for (const gpu::FaultInSource& shuffle : undefined) {
    if (undefined.size() == 1 || trials.outputs_depend_on({.undefined_values = {shuffle.site}}))
      all.push_back(source_fault_of(shuffle, true));
  }
  // Each may hide the others, as in two maxima of which one is taken.
  if (all.size() == others) all.push_back(source_fault_of(undefined.front(), true));
  return all;
}

}  // namespace ctc
