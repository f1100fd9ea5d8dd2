#pragma once

#include <cstddef>
#include <string_view>

#include "base/limits.h"

namespace ctc {

// Adds up the memory that a case and its predecessors will need, as their sizes become known.
class MemoryBudget {
 public:
  explicit MemoryBudget(double bytes_for_an_input) : bytes_for_an_input_(bytes_for_an_input) {}

  // Throws InputError if the sum is then over the limit.
  void add(std::size_t count, double bytes_each, std::string_view subject) {
    bytes_ += static_cast<double>(count) * bytes_each;
    check_memory(bytes_, subject);
  }

  // For each element of the input, with all the copies and gradients that work on it makes.
  [[nodiscard]] double bytes_for_an_input() const { return bytes_for_an_input_; }

 private:
  double bytes_for_an_input_;
  double bytes_ = 0;
};

}  // namespace ctc
