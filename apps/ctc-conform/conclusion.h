#pragma once

#include "commands.h"
#include "output.h"
#include "report/report.h"

namespace ctc {

// Writes the report's documents, and prints its summary, its errors and its verdict.
[[nodiscard]] ExitStatus conclude(const Report& report, const Output& output);

}  // namespace ctc
