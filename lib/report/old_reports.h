#pragma once

#include "base/json_field.h"
#include "report/report.h"

namespace ctc {

// Works out what an earlier release did not write, so that no other code need know of such reports.
// `report` is what was read from `document`.
void convert_old_report(const JsonField& document, Report& report);

}  // namespace ctc
