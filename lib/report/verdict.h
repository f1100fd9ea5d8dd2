#pragma once

#include <array>
#include <string>
#include <vector>

#include "report/report.h"

// The one rule for what a report means. The exit status, the last line, each document, `merge`,
// `diff` and the Python module all take their answer from here.

namespace ctc {

// From the best to the worst. An incomplete report may have new bugs too.
enum class ReportVerdict { passed, nothing_new, failed, incomplete };
constexpr auto enum_names(ReportVerdict /*tag*/) {
  return std::array{"passed", "nothing-new", "failed", "incomplete"};
}

[[nodiscard]] ReportVerdict verdict_of(const Report& report);

// What is wrong with the files that were given: the report's errors, and any missing shards.
[[nodiscard]] std::vector<InputError> bad_input_of(const Report& report);
// Why the run shows less than was asked of it. The report's obstacles come first.
[[nodiscard]] std::vector<InputError> shortfalls_of(const Report& report);
// Both. A report is incomplete if it has any.
[[nodiscard]] std::vector<InputError> why_incomplete(const Report& report);

// What kept one backend's valid calls from being tested. Only calls that it offers count.
struct UntestedCalls {
  std::size_t offered = 0;
  std::size_t declined = 0;
  std::size_t avoided = 0;
  std::size_t ended_by_known = 0;  // In a campaign. A case may be there to show just that.
  bool avoids_new_bug = false;     // The avoided calls then stand for failures.

  [[nodiscard]] bool any() const { return declined + avoided + ended_by_known > 0; }
  [[nodiscard]] bool are_too_many() const {
    return 2 * (declined + ended_by_known + (avoids_new_bug ? 0 : avoided)) > offered;
  }
  // "997 were declined and 1 was left out for a crash or hang"
  [[nodiscard]] std::string text() const;
};

[[nodiscard]] UntestedCalls untested_calls(const Report& report, const std::string& backend);

}  // namespace ctc
