#pragma once

#include <optional>

#include "contract/backend_info.h"
#include "contract/returned_values.h"

// Rewrites a problem for a backend that needs a fixed blank or fixed frame padding. The right
// answer changes only in the order of its classes, so such a backend can run every case.

namespace ctc {

// The problem with the blank where the backend needs it, and with the frame padding that it needs.
// Nothing if it suits already.
[[nodiscard]] std::optional<Problem> suited(const Problem& problem, const Conventions& conventions);

// A gradient of the suited problem, in the order of the classes of `problem`.
[[nodiscard]] ReturnedValues in_own_order(ReturnedValues gradient, const Problem& problem,
                                          const Conventions& conventions);

}  // namespace ctc
