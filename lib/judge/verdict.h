#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "judge/finding.h"

namespace ctc {

// Elements that had no right value to be held to.
struct Unjudged {
  std::size_t losses = 0;
  std::size_t gradient_elements = 0;
  // Their gradient is far off, as rounding alone can make it. Their elements are counted above.
  std::size_t ill_conditioned_samples = 0;

  void add(const Unjudged& other) {
    losses += other.losses;
    gradient_elements += other.gradient_elements;
    ill_conditioned_samples += other.ill_conditioned_samples;
  }
};

// The largest error as a share of its bound, over the elements that passed.
struct BoundUse {
  double loss = 0;
  double gradient = 0;

  void add(const BoundUse& other) {
    loss = std::max(loss, other.loss);
    gradient = std::max(gradient, other.gradient);
  }
};

struct Verdict {
  std::vector<Finding> findings;
  std::vector<double> reference_loss;  // Reduced like the backend's. Empty for an invalid call.
  Unjudged unjudged;
  BoundUse bound_use;
};

}  // namespace ctc
