#pragma once

#include <span>

// Vectorised passes over a frame, for the judge: it reads every element of every result.

namespace ctc {

struct Extremes {
  double high;
  double low;  // Leaves out -inf.
};

// For values with no NaN.
[[nodiscard]] Extremes find_extremes(std::span<const double> values);

struct FrameScan {
  Extremes extremes;  // They mean nothing without a softmax.
  bool has_mask;
  bool has_softmax;
};

[[nodiscard]] FrameScan scan_frame(std::span<const double> values);

struct LargestError {
  double finite = 0;  // The largest of the finite errors.
  bool all_finite = true;
};

// Takes each |values[i] - factor · right[i]| into `largest`.
void take_errors(std::span<const double> values, const double* right, double factor,
                 LargestError& largest);

// Over the elements whose mask is 1, except for `total`.
struct MaskedScan {
  double total = 0;    // Of all the values.
  double mass = 0;     // Σ right
  double squares = 0;  // Σ right²
  double cross = 0;    // Σ value · right
  // The largest (|value - factor · right| - slack) / min(1, 4 · |right|), and at least 0.
  double excess = 0;
};

// Each element of `mask` is 0 or 1. Where `total` is not finite, the rest means nothing.
[[nodiscard]] MaskedScan scan_masked(std::span<const double> values, const double* right,
                                     const double* mask, double factor, double slack);

}  // namespace ctc
