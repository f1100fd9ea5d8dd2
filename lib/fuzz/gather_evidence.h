#pragma once

#include "fuzz/investigation.h"
#include "judge/evidence.h"

namespace ctc {

// Makes the further calls that a bug report tells of. `result` is the fault's own.
[[nodiscard]] Evidence gather_evidence(Lab& lab, const Fault& fault, Result result,
                                       const CallFields& pinned);

}  // namespace ctc
