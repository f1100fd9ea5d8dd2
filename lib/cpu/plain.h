#pragma once

#include "case/dtype.h"
#include "cpu/evaluation.h"

namespace ctc {

// The usual log-domain CTC, with the rounding errors of one: it computes in float64 if
// `arithmetic` says so and else in float32, and stores its log-probs as `log_probs`. It is no
// reference. The judge uses it to learn how far off a correct backend may be.
[[nodiscard]] Evaluation evaluate_plain(const Problem& problem, Dtype arithmetic, Dtype log_probs);

}  // namespace ctc
