#pragma once

#include <cstddef>
#include <vector>

#include "judge/finding.h"

namespace ctc {

// Elements that had no right value to be held to.
struct Unjudged {
  std::size_t losses = 0;
  std::size_t gradient_elements = 0;
};

// The largest error as a share of its bound, over the elements that passed.
struct BoundUse {
  double loss = 0;
  double gradient = 0;
};

struct Verdict {
  std::vector<Finding> findings;
  std::vector<double> reference_loss;  // Reduced like the backend's. Empty for an invalid call.
  Unjudged unjudged;
  BoundUse bound_use;
};

}  // namespace ctc
