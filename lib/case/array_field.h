#pragma once

#include <filesystem>
#include <span>

#include "base/json_field.h"
#include "case/array.h"
#include "case/problem.h"

namespace ctc {

// Reads a three-dimensional array: a nested list, {"file": "x.npy"} relative to `folder`, or a
// recipe. Throws InputError.
[[nodiscard]] Array read_array(const JsonField& field, const std::filesystem::path& folder);

// `values`, which are [frames][batch][classes] like the problem's input, in the problem's layout.
[[nodiscard]] Array in_layout(const Problem& problem, std::span<const double> values);

// A three-dimensional array as a nested list.
[[nodiscard]] Json nested_json(const Array& array);

}  // namespace ctc
