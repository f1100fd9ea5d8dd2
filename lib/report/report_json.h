#pragma once

#include "base/json.h"
#include "report/bug_groups.h"

// Programs rely on these fields: add to them freely, but rename and remove none.

namespace ctc {

[[nodiscard]] Json report_json(const Report& report);
[[nodiscard]] Json bug_group_json(const BugGroup& group);
[[nodiscard]] Json backend_json(const BackendStatus& backend);

// Adds "sample", "frame" and "class" to `object`, those that are set.
void add_location(const Location& where, Json& object);

}  // namespace ctc
