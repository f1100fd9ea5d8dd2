#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "case/dtype.h"
#include "case/problem.h"

// From the input as a file holds it to the numbers that a backend and the reference both get.
// A frame's defect is the magnitude of the log of its summed probabilities.

namespace ctc {

struct FrameSum {
  std::size_t frame = 0;
  std::size_t sample = 0;
  double log_sum = 0;  // The log of the summed probabilities.
};

// The real frame with the largest defect, if that is more than rounding to `dtype` explains.
// For log_probs and probs. Frames that have no softmax are passed over.
[[nodiscard]] std::optional<FrameSum> find_unnormalised_frame(const Problem& problem, Dtype dtype);

// The half type that holds every real value, and whose rounding explains their defects, if any.
[[nodiscard]] std::optional<Dtype> half_type_that_explains(const Problem& problem);
[[nodiscard]] std::string dtype_advice(Dtype half);

// The sum of the defects of a sample's real frames; 0 for logits.
[[nodiscard]] double summed_defect(const Problem& problem, std::size_t sample);

// The problem that a call with this dtype poses: the input rounded, probs turned into log_probs,
// and log_probs that are not normalised marked as scores.
[[nodiscard]] Problem as_received(Problem problem, Dtype dtype);

// Whether as_received would change nothing.
[[nodiscard]] bool is_received_unchanged(const Problem& problem, Dtype dtype);

// as_received with no rounding. `coarsest` only sets how far from normalised log_probs may be.
[[nodiscard]] Problem as_written(Problem problem, Dtype coarsest);

}  // namespace ctc
