#pragma once

#include "fuzz/plan.h"

namespace ctc {

// The caps of a campaign's cases for one backend. The plan's replace the profile's, and declared
// limits always hold. Unless the plan caps a product of sizes, a slow backend's pace adds more.
// A user's code is timed for that, but not with --cases or --shard, where every run must agree.
[[nodiscard]] Caps caps_for(const Plan& plan, Executor& executor);

}  // namespace ctc
