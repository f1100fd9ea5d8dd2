#pragma once

#include <span>
#include <string_view>

#include "case/problem.h"

namespace ctc {

// What outlives a call, as a real kernel's workspace does.
struct PlantedState {
  std::size_t most_states = 0;
  std::size_t calls = 0;
};

// A log-domain CTC in float32 that is correct but for `fault`. Returns the sample's loss, and adds
// to `gradient` unless that is empty. The problem must be valid.
[[nodiscard]] float run_planted_kernel(const Problem& problem, std::size_t sample,
                                       std::string_view fault, const PlantedState& state,
                                       std::span<double> gradient);

}  // namespace ctc
