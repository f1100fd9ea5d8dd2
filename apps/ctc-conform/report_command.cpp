#include "base/files.h"
#include "base/platform.h"
#include "base/text.h"
#include "bug_reporter.h"
#include "case/case_reader.h"
#include "case/case_writer.h"
#include "commands.h"
#include "first_failure.h"
#include "fuzz/gather_evidence.h"
#include "judge/expectation.h"
#include "worker/signals.h"

namespace ctc {
namespace {

namespace fs = std::filesystem;

// An earlier bug report may be replaced, but no file of the user's.
void check_folder(const ShrinkOptions& options) {
  const fs::path folder = options.out;
  check_can_make(folder);
  std::error_code ignored;
  if (fs::equivalent(folder / kFindingCaseFile, options.file, ignored))
    throw InputError("--out " + options.out, "it holds the case itself, which would be lost",
                     "name another folder");
  for (const char* name : kBugReportFiles) {
    if (fs::exists(folder / name, ignored) && !fs::exists(folder / kFindingReportFile, ignored))
      throw InputError((folder / name).string(),
                       "it is not part of a bug report, and would be lost",
                       "name another folder with --out");
  }
}

}  // namespace

ExitStatus report_command(const ReportOptions& options, Output& output) {
  const ShrinkOptions& shrink = options.shrink;
  output.protect(shrink.file);
  const Setup setup(shrink.backend, 1, output);
  if (setup.backends.size() != 1) throw InputError("--backend", "a bug report needs exactly one");
  if (shrink.out.empty()) throw InputError("--out", "it may not be empty");
  check_folder(shrink);
  for (const char* name : kBugReportFiles) output.protect(fs::path(shrink.out) / name);
  BugReporter reporter(setup, options.confirmation);
  const Case the_case = read_case(shrink.file);
  check_expectations(the_case, allowed_cores());

  Inquiry inquiry{.pinned = setup.pinned};
  inquiry.limits.deadline = Deadline(Seconds(shrink.time));
  std::optional<Lab> lab(std::in_place, setup.backends.front(), setup.rules);
  Report report{.backends = {lab->testbed().backend()}};
  report.summary.cases = 1;
  std::optional<Fault> fault = shrink_first_failure(*lab, the_case, inquiry, report.summary);

  // With nothing new, a fault that is understood still deserves its report.
  const Rules unforgiving{.policy = {.strict = setup.rules.policy.strict},
                          .patience = setup.rules.patience};
  const auto known_entry = [&](const Observation& seen, const Finding& finding) {
    return find_known(setup.rules.policy.known, report.backends.front(), seen.scene(), finding);
  };
  const bool is_new = fault.has_value();
  if (!is_new && report.summary.with(Status::known) > 0) {
    Summary counted_already;
    // Shrunk out of its entry, the fault would look new.
    inquiry.wanted = [&](const Observation& seen) {
      return !shrink.backend.baseline.empty() ||
             known_entry(seen, unforgiving.policy.first_failure(seen.result)) != nullptr;
    };
    fault = shrink_first_failure(lab.emplace(setup.backends.front(), unforgiving), the_case,
                                 inquiry, counted_already);
  }
  if (!fault) {
    if (report.summary.anything_ran())
      output.text(printable(the_case.name) + " has no finding, so there is nothing to report\n");
    return setup.conclude(report, output);
  }

  const Policy& policy = lab->testbed().policy();
  const std::string name = fault->name(policy);
  const fs::path file = fs::path(shrink.out) / kFindingCaseFile;
  Result result = fault->as_result(policy, name, file);
  if (!is_new) {
    Finding& finding = result.verdict.findings.front();
    result.status = Status::known;
    finding.known = known_entry(fault->seen, finding);
    if (finding.known == nullptr) finding.inherited_from = shrink.backend.baseline;
  }
  make_folder(shrink.out);
  write_case(fault->as_case(name), file);
  reporter.draft(gather_evidence(*lab, *fault, result, setup.pinned));
  lab.reset();
  report.results = {std::move(result)};
  output.text(setup.table().header() + setup.table().rows(report.results) +
              shrinkage_line(the_case, *fault));
  defer_first_signal();
  reporter.confirm(report, output);
  const ExitStatus status = setup.conclude(report, output);
  obey_pending_signal();
  return status;
}

}  // namespace ctc
