#pragma once

#include <functional>
#include <string>
#include <vector>

#include "reduce/resize.h"

namespace ctc {

// Edits an example so that a fact has this value, or comes near it. For a fact that is not a
// number, it ignores `value` and changes the trait: "infeasible" makes the samples feasible.
using Breaker = std::function<void(Example&, std::size_t value)>;

// Each way to change the fact. They differ in what else they must change. Empty for a call field.
[[nodiscard]] const std::vector<Breaker>& breakers_of(const std::string& fact);

// Changes that a bug should not mind, each of which makes a shrunk case more like an ordinary one.
// A higher `round` goes further.
[[nodiscard]] std::vector<std::function<void(Example&)>> variations(std::size_t round);

// The fact that is the product of these sizes, with 2L + 1 for the labels.
struct Product {
  const char* fact;
  std::vector<Dimension> factors;  // In the order of kDimensions.

  [[nodiscard]] std::size_t value_at(const Example& example) const;
};
[[nodiscard]] const Product& product_of(const std::vector<Dimension>& factors);

}  // namespace ctc
