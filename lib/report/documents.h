#pragma once

#include <string>

#include "report/report.h"

// A report in the forms that CI systems and people read.

namespace ctc {

// A suite for each backend, and a test for each result.
[[nodiscard]] std::string junit_xml(const Report& report);

// One page that needs no other file.
[[nodiscard]] std::string html_page(const Report& report);

// Short enough for the summary of a CI job.
[[nodiscard]] std::string markdown_summary(const Report& report);

}  // namespace ctc
