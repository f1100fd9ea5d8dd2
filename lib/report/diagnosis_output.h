#pragma once

#include <string>

#include "base/json.h"
#include "judge/diagnosis.h"

// What `eval` prints.

namespace ctc {

[[nodiscard]] std::string diagnosis_text(const Case& the_case, const Diagnosis& diagnosis);
[[nodiscard]] Json diagnosis_json(const Case& the_case, const Diagnosis& diagnosis);

}  // namespace ctc
