#pragma once

#include "judge/reference.h"

namespace ctc {

// Evaluates a batch of one sample plainly, in `precision`, and compares that with its right
// gradient.
[[nodiscard]] Witness take_witness(const Problem& alone, const SampleGradient& right,
                                   const SampleScale& scale, const Precision& precision);

}  // namespace ctc
