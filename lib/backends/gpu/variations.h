#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "contract/outcome.h"
#include "cuda/device.h"

// Where CUDA leaves something open, the emulator makes one choice. To learn whether the outputs
// depend on it, the call is made again with another.

namespace ctc {

using FloatOutputs = std::array<std::span<std::byte>, 2>;  // The loss and the gradient, in float32.

// Makes the same call, into these outputs. False if a fault ended it.
using RunAgain = std::function<bool(const FloatOutputs&)>;

// Gives the faults of a call that has just left `outputs`. It adds each undefined value that
// reaches them, and marks the races if the order of threads changes them. With neither, it makes no
// call.
[[nodiscard]] std::vector<SourceFault> try_variations(const std::vector<gpu::FaultInSource>& faults,
                                                      const FloatOutputs& outputs,
                                                      const RunAgain& run_again);

}  // namespace ctc
