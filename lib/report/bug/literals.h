#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "case/dtype.h"

// Numbers as source code. A script that uses them defines `inf` and `nan`, and in C++ `cycle`.

namespace ctc {

enum class Syntax { python, cpp };

// The fewest digits that give `value` back once they are rounded to `dtype`.
[[nodiscard]] std::string number_literal(double value, Dtype dtype = Dtype::float64);

// A Python list, or a std::vector of double or of int64_t. Repetition is written as such, since
// a shrunk case that is still large is mostly zeros.
[[nodiscard]] std::string list_literal(std::span<const double> values, Dtype dtype, Syntax syntax);
[[nodiscard]] std::string list_literal(std::span<const std::int64_t> values, Syntax syntax);

}  // namespace ctc
