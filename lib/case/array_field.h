#pragma once

#include <span>

#include "base/json.h"
#include "case/array.h"
#include "case/problem.h"

namespace ctc {

// `values`, which are [frames][batch][classes] like the problem's input, in the problem's layout.
[[nodiscard]] Array in_layout(const Problem& problem, std::span<const double> values);

// A three-dimensional array as a nested list.
[[nodiscard]] Json nested_json(const Array& array);

}  // namespace ctc
