#pragma once

#include <functional>

#include "fuzz/symptom.h"

// When two findings are one fault. A campaign and a merge of its shards decide by the same rules.

namespace ctc {

// Of a finding that a report records, with its discovery.
[[nodiscard]] Symptom recorded_symptom(const Result& result);

[[nodiscard]] bool are_alike(const Symptom& first, const Symptom& second);

// The calls that a fault accounts for. One of rounding or range sets in gradually, a little before
// its convincing case.
[[nodiscard]] Trigger reach_of(Trigger trigger);

// Keeps the conditions that both have, with ranges that cover both.
void widen(Trigger& trigger, const Trigger& other);

// Whether `general` covers the case of the fault with the trigger `special`; if so, it drops the
// small lengths that stood in the way, unless the other fault needs them small.
bool stretch_over(Trigger& general, const Trigger& special,
                  const std::function<bool(const Trigger&)>& special_case_meets);

}  // namespace ctc
