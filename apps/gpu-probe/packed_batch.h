#pragma once

#include <vector>

#include "case/dtype.h"
#include "case/problem.h"

namespace ctc {

// A problem as bytes on the host, with int32 labels end to end. The outputs start as kUnwritten.
struct PackedBatch {
  static constexpr double kUnwritten = 12288;  // Exact in every type.

  PackedBatch(const Problem& problem, Dtype dtype);
  bool operator==(const PackedBatch&) const = default;

  std::vector<std::byte> input;
  std::vector<std::byte> labels;
  std::vector<std::byte> input_lengths;
  std::vector<std::byte> label_lengths;
  std::vector<std::byte> loss;  // In float32 for a half type.
  std::vector<std::byte> gradient;
};

}  // namespace ctc
