#include "bug_reporter.h"

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/text.h"
#include "execute/case_calls.h"
#include "report/bug/bug_report.h"
#include "report/bug/scripts.h"
#include "report/bug/users_files.h"
#include "report/finding_folder.h"
#include "report/report_json.h"

namespace ctc {
namespace {

namespace fs = std::filesystem;

fs::path folder_of(const Bug& bug) { return fs::path(bug.result.file).parent_path(); }

std::string closing_text(const Bug& bug) {
  std::vector<std::string> lines = bug.why_no_script;
  for (const Script& script : bug.scripts) lines.push_back(outcome_text(script));
  if (const KnownFinding* known = bug.finding().entry())
    lines.push_back("it is already known, as " + known->id +
                    (known->link.empty() ? "" : ": " + known->link));
  if (may_be_vulnerability(bug))
    lines.emplace_back(
        "warning: this may be a memory fault, which may belong in a private security report");
  std::string text = printable((folder_of(bug) / "report.md").string()) + '\n';
  for (const std::string& line : lines) text += "    " + printable(line) + '\n';
  return text;
}

}  // namespace

BugReporter::BugReporter(const Setup& setup, const ConfirmationOptions& options)
    : setup_(setup),
      options_(options),
      others_(setup.backends),
      plain_rules_{.policy = {.strict = setup.rules.policy.strict},
                   .timeouts = setup.rules.timeouts} {
  for (BackendSpec& spec : find_backends(options.others, {})) {
    if (std::ranges::count(others_, spec.name, &BackendSpec::name) == 0)
      others_.push_back(std::move(spec));
  }
}

void BugReporter::draft(Bug& bug) const {
  bug.python_setup = setup_.python_setup;
  bug.timeout = setup_.rules.timeouts.call.count();
  bug.environment = describe_machine();
  write_scripts(bug);
  link_users_files(bug, folder_of(bug));
  write_report(bug);
  for (const char* stale : {"repro.py", "repro.cpp"}) {
    if (std::ranges::count(bug.scripts, stale, &Script::file) == 0)
      fs::remove(folder_of(bug) / stale);
  }
  for (const Script& script : bug.scripts)
    write_file_whole(folder_of(bug) / script.file, script.text);
}

void BugReporter::confirm(Report& report, const Output& output) {
  const Deadline deadline{Seconds(options_.time)};
  ScriptRunner runner(deadline);
  bool any = false;
  for (Bug& bug : report.bugs) {
    if (bug.result.file.empty()) continue;
    if (!std::exchange(any, true)) output.text("\nBUG REPORTS, for a person to read and to file\n");
    const auto was_edited = [&] {
      if (may_replace(folder_of(bug), bug)) return false;
      output.text(
          printable(folder_of(bug).string()) +
          "\n    its files have been edited since they were saved, and are left as they are\n");
      return true;
    };
    if (was_edited()) continue;
    draft(bug);  // Later hits may have widened its trigger.
    record_contents(folder_of(bug), bug);
    ask_others(bug, deadline);
    run_scripts(bug, runner);
    if (was_edited()) continue;
    write_report(bug);
    record_contents(folder_of(bug), bug);
    output.text(closing_text(bug));
    for (const Script& script : bug.scripts)
      report.scripts.push_back({folder_of(bug) / script.file, script.outcome, script.note});
  }
}

void BugReporter::run_scripts(Bug& bug, ScriptRunner& runner) const {
  const BackendSpec& own =
      *std::ranges::find(setup_.backends, bug.backend.name, &BackendSpec::name);
  bool shown = false;
  for (Script& script : bug.scripts) {
    if (options_.time == 0) {
      script.note = "--confirm-time is 0, as it is for fuzz without --out";
    } else if (shown && !options_.every_script) {
      script.note = "one script is enough for a campaign; the report command runs both";
    } else {
      runner.run(own, bug, script);
      shown = script.outcome == ScriptOutcome::reproduced;
    }
  }
}

void BugReporter::ask_others(Bug& bug, const Deadline& deadline) {
  const CaseCalls calls(bug.the_case, {});
  for (const BackendSpec& spec : others_) {
    if (spec.name == bug.backend.name || deadline.has_passed()) continue;
    Executor& executor =
        executors_.try_emplace(spec.name, spec, plain_rules_, plain_rules_.timeouts, deadline)
            .first->second;
    const BackendStatus& backend = executor.backend();
    Sequence sequence = calls.earlier;
    sequence.push_back(calls.calls.at(0));
    for (TestCall& test : sequence)
      test.fields = backend.info ? backend.info->offered_part(test.fields) : CallFields();
    bug.opinions.push_back(
        {backend, executor.run(sequence, {.confirm = sequence.size() > 1}).result});
  }
}

void BugReporter::write_report(const Bug& bug) const {
  Report report{.backends = {bug.backend},
                .backends_were_named = true,
                .python_setup = setup_.python_setup,
                .bugs = {bug}};
  report.summary.cases = 1;
  report.summary.count(bug.result);
  write_file_whole(folder_of(bug) / kFindingReportFile, pretty_json(report_json(report)));
  write_file_whole(folder_of(bug) / "report.md", bug_report_text(bug));
}

}  // namespace ctc
