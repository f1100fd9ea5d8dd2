#pragma once

#include "cpu/evaluation.h"

namespace ctc {

// The definition itself: tries every sequence of classes and sums those that spell the label.
// Throws std::length_error for a sample with more than 2^24 sequences.
[[nodiscard]] Evaluation evaluate_by_enumeration(const Problem& problem);

}  // namespace ctc
