#pragma once

#include "reduce/experiments.h"
#include "reduce/shrinker.h"

namespace ctc {

// Nothing if the call does not show the bug.
using CallFails = std::function<std::optional<Culprit>(const TestCall&)>;

// Tries to refute each condition of a trigger, and widens it by each case that does. A shrunk case
// has traits by accident, and one change at a time cannot tell: so it also breaks each condition
// while other things change, bisects limits, and looks for multiples and for sizes that make up
// for each other. It starts from the call of `experiments`. False if its budget ran out.
[[nodiscard]] bool refute(Trigger& trigger, const Experiments& experiments,
                          const CallFails& still_fails, const std::function<bool()>& must_stop);

}  // namespace ctc
