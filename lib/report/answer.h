#pragma once

#include <string>

#include "report/report.h"

// The short answer that a command ends with.

namespace ctc {

struct AnswerStyle {
  bool colour = false;
  bool may_be_long = false;     // Else the reasons are left out where they would not fit a screen.
  bool were_announced = false;  // Each shrunk bug has had its row, with its details.
};

// A line for each backend, and then each distinct bug.
[[nodiscard]] std::string answer_text(const Report& report, const AnswerStyle& style);

// The counts, and what qualifies them.
[[nodiscard]] std::string summary_text(const Report& report);

// What it all means, in one line. `has_errors` is for errors that the report does not hold.
[[nodiscard]] std::string verdict_text(const Report& report, bool has_errors = false);

}  // namespace ctc
