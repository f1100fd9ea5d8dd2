#pragma once

#include <optional>

#include "contract/backend_info.h"
#include "contract/returned_values.h"

// What a caller must do for a kernel with declared habits. The right answer stays the same, but for
// the order of the classes, so no case is lost.

namespace ctc {

// The problem with the blank where the backend needs it, and with the frame padding that it needs.
// Nothing if it suits already.
[[nodiscard]] std::optional<Problem> suited(const Problem& problem, const Conventions& conventions);

// A gradient of the suited problem, in the order of the classes of `problem`.
[[nodiscard]] ReturnedValues in_own_order(ReturnedValues gradient, const Problem& problem,
                                          const Conventions& conventions);

}  // namespace ctc
