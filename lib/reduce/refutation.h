#pragma once

#include <map>

#include "judge/trigger.h"
#include "reduce/shrinker.h"

namespace ctc {

// What the search for counter-examples may use.
struct RefuteSettings {
  StillFails still_fails;
  Call usual_call;
  std::map<std::string, std::vector<FieldValue>> free_fields;  // With their offered values.
  CallFields pinned;
  std::function<bool()> must_stop = [] { return false; };
};

// Tries to refute each condition of a trigger, and widens it by each case that does. A shrunk case
// has traits by accident, and one change at a time cannot tell: so it also breaks each condition
// while other things change, bisects limits, and looks for multiples and for sizes that make up
// for each other. `scene` is of `failing`, at the sample that fails. False if its budget ran out.
[[nodiscard]] bool refute(Trigger& trigger, const TestCall& failing, const Scene& scene,
                          const RefuteSettings& settings);

}  // namespace ctc
