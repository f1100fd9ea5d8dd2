#pragma once

#include <functional>

#include "judge/test_call.h"

namespace ctc {

// The smallest case of a bug often lies in a corner: an empty label, one class, no frames, or a
// loss of 0 or +inf. A reader then blames the corner. This adds a class, a frame or a label to
// `smallest`, to leave as many corners as it can. It gives the last call for which `still_fails`
// held, or else `smallest`.
[[nodiscard]] TestCall out_of_corners(const TestCall& smallest, const CallFields& pinned,
                                      const std::function<bool(const TestCall&)>& still_fails);

}  // namespace ctc
