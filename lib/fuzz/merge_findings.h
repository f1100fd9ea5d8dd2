#pragma once

#include <vector>

#include "judge/result.h"

namespace ctc {

// From the findings of one backend in all of a campaign's shards, one for each distinct fault, as
// a single run would list them. Each keeps the case that was shrunk from its earliest hit.
[[nodiscard]] std::vector<Result> merge_findings(std::vector<Result> findings);

}  // namespace ctc
