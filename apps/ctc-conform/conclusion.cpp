#include "conclusion.h"

#include "report/answer.h"

namespace ctc {

ExitStatus conclude(const Report& report, const Output& output) {
  const std::vector<InputError> unwritten = output.documents(report);
  output.text("\n" + summary_text(report));
  std::ranges::for_each(report.problems(), print_error);
  std::ranges::for_each(unwritten, print_error);
  output.last_line(verdict_text(report, !unwritten.empty()));
  if (!report.bad_input().empty() || !unwritten.empty()) return ExitStatus::bad_input;
  if (!report.shortfalls().empty()) return ExitStatus::did_not_run;
  return report.summary.with(Status::diverged) > 0 ? ExitStatus::diverged : ExitStatus::nothing_new;
}

}  // namespace ctc
