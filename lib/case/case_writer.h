#pragma once

#include <filesystem>

#include "case/case.h"

namespace ctc {

// The case as JSON with every array inline; parse_case reads back the same numbers. The calls
// must form a full matrix, as those of a case that was read do.
[[nodiscard]] Json case_json(const Case& the_case);

// Writes the case to `file`, whole or not at all. Large arrays go into .npy files beside it.
void write_case(const Case& the_case, const std::filesystem::path& file);

}  // namespace ctc
