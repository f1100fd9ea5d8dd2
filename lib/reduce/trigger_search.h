#pragma once

#include "reduce/experiments.h"

namespace ctc {

// Sets the bug's `trigger` and `unneeded`, from experiments on its shrunk case. What shrinking
// could not remove is needed. But a small case also has traits by accident, such as one sample or
// no padding, so each of those is changed once: that is how "only at batch size 1" becomes "only
// when no frame is padded". It is a first draft, which refutation.h then puts to the test.
void find_trigger(Experiments& experiments, Bug& bug);

}  // namespace ctc
