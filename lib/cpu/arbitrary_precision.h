#pragma once

#include "cpu/evaluation.h"

namespace ctc {

// A plain forward-backward with at least 35 correct digits, for any input. It is some hundred
// times slower than the fast evaluator, and has the last word when that is in doubt.
[[nodiscard]] Evaluation evaluate_mpfr(const Problem& problem);

}  // namespace ctc
