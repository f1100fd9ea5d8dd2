#pragma once

#include <optional>

#include "contract/backend_info.h"
#include "contract/outcome.h"
#include "judge/reference.h"
#include "judge/verdict.h"

namespace ctc {

// Judges a call that ran. There is a finding for each sample that is wrong, since each may match
// a different known finding; result.h merges them.
[[nodiscard]] Verdict judge(Reference& reference, const Call& call, const Outcome& outcome,
                            const Conventions& conventions);

// Lets MPFR decide failures that float64 is too coarse to be sure of. It is slow, so one sample
// that it confirms settles the call. True if the call must be judged again.
bool arbitrate(Reference& reference, std::span<const Finding* const> failures,
               const Precision& precision);

// A finding if two outcomes of one call differ in any way.
[[nodiscard]] std::optional<Finding> judge_repeat(const Problem& problem, const Outcome& first,
                                                  const Outcome& second);

// Whether another backend, given the same call, has the same finding: the same error, or the same
// value wherever ours is wrong in that sample.
[[nodiscard]] bool is_shared(const Finding& finding, Reference& reference, const Outcome& ours,
                             const Outcome& theirs, const Verdict& their_verdict,
                             const Precision& precision);

}  // namespace ctc
