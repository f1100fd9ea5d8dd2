#pragma once

#include <optional>
#include <span>

namespace ctc {

// The log of the summed exponentials, vectorised. Nothing for a frame that has no softmax.
[[nodiscard]] std::optional<double> log_sum_exp(std::span<const double> frame);

}  // namespace ctc
