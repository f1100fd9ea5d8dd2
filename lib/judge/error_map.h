#pragma once

#include <span>

#include "judge/result.h"

namespace ctc {

// The map of a valid call's `gradient` in the sample of `finding`, or in the first if it has none.
[[nodiscard]] ErrorMap map_errors(Reference& reference, std::span<const double> gradient,
                                  const Conventions& conventions, const Precision& precision,
                                  const Finding& finding);

}  // namespace ctc
