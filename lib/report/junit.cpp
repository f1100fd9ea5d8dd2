#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/text.h"
#include "report/campaign_text.h"
#include "report/documents.h"
#include "report/finding_text.h"
#include "report/render.h"
#include "report/verdict.h"

namespace ctc {
namespace {

constexpr std::size_t kMaxAttributeBytes = 1000;

struct JunitTest {
  std::string name;
  std::string outcome;  // "failure", "error" or "skipped", or empty for a pass.
  std::string message;
  std::vector<std::string> lines;
  std::string type;
};

void add_suite(const std::string& name, const std::vector<JunitTest>& tests, Json& view) {
  Json suite{{"suite", name}};
  std::map<std::string, std::size_t> uses;
  for (const JunitTest& test : tests) {
    // Viewers merge tests that have the same name, so repeats are numbered.
    const std::size_t use = ++uses[test.name];
    suite["testcases"].push_back(
        {{"test", use > 1 ? fmt::format("{} ({})", test.name, use) : test.name},
         {"outcome", test.outcome},
         {"type", test.type},
         {"message", shortened(test.message, kMaxAttributeBytes)},
         {"has_lines", !test.lines.empty()},
         {"lines", test.lines}});
  }
  const auto with = [&](const char* outcome) -> std::size_t {
    return std::ranges::count(tests, outcome, &JunitTest::outcome);
  };
  for (const auto& [key, count] : {std::pair{"tests", tests.size()},
                                   {"failures", with("failure")},
                                   {"errors", with("error")},
                                   {"skipped", with("skipped")}}) {
    suite[key] = count;
    view[key] = view.value(key, std::size_t{0}) + count;
  }
  view["suites"].push_back(std::move(suite));
}

// A known finding is skipped, as an expected failure is in other runners: it is no pass.
JunitTest test_of(const Report& report, const ReportRow& row) {
  const Result& result = *row.result;
  const std::string name =
      result.case_name + (result.fields.empty() ? "" : " [" + to_text(result.fields) + "]");
  std::vector<std::string> lines;
  for (const Finding& finding : result.verdict.findings) {
    lines.push_back(standing_of(result, finding) + ": " + finding_text(finding));
    lines.push_back("  trigger: " + trigger_text(row, finding));
    if (const KnownFinding* entry = finding.recognised) {
      lines.push_back(fmt::format("  recognised as {}: {}", entry->id, entry->reason));
      lines.push_back("  workaround: " + entry->workaround);
    }
    if (const std::string command = replay_command(report, row, finding); !command.empty())
      lines.push_back("  " + command);
  }
  for (const Finding& finding : result.verdict.findings) {
    if (result.status == Status::diverged && is_failure(result, finding))
      return {name, "failure", finding_text(finding), lines, name_of(finding.kind)};
    if (result.status != Status::known || !finding.is_understood()) continue;
    const std::string why =
        finding.known == nullptr
            ? "inherited from " + finding.inherited_from
            : fmt::format("known as {}: {}", finding.known->id, finding.known->reason);
    return {name, "skipped", why, lines};
  }
  if (result.status == Status::pass) return {.name = name, .lines = lines};
  return {name, "skipped", name_of(result.status) + ": " + result.reason};
}

// A campaign lists only its findings, and a suite with no test would look like one that never ran.
void add_campaign_test(const CampaignRecord& campaign, const BackendStatus& backend,
                       std::vector<JunitTest>& tests) {
  const bool ran = std::ranges::any_of(campaign.coverage, [&](const CoverageRow& row) {
    return row.backend == backend.name && row.cases > 0;
  });
  if (!ran)
    return tests.push_back({"fuzz", "skipped", backend.info ? "no call ran" : backend.problem});
  if (std::ranges::count(tests, "failure", &JunitTest::outcome) == 0)
    tests.push_back({.name = "fuzz", .lines = {campaign_line(campaign)}});
}

}  // namespace

std::string junit_xml(const Report& report) {
  Json view{{"seconds", fmt::format("{:.3f}", report.summary.seconds)}};
  for (const BackendStatus& backend : report.backends) {
    std::vector<JunitTest> tests;
    for (const ReportRow& row : report.rows()) {
      if (row.result->backend == backend.name) tests.push_back(test_of(report, row));
    }
    if (report.campaign) add_campaign_test(*report.campaign, backend, tests);
    add_suite(backend.name, tests, view);
  }
  std::vector<JunitTest> own;
  for (const InputError& problem : why_incomplete(report)) {
    const std::string what = problem.what();
    own.push_back({shortened(what, 100), "error", what, {what, problem.help()}, "error"});
  }
  if (verdict_of(report) == ReportVerdict::failed && view.value("failures", 0) == 0)
    own.push_back({"calls", "failure", "some calls diverged", {}, "diverged"});
  for (const KnownFinding* entry : report.summary.stale())
    own.push_back({entry->id, "skipped", "stale: its trigger was met, but it did not show"});
  if (!own.empty()) add_suite("ctc-conform", own, view);
  return render("junit.xml", view, Language::markup);
}

}  // namespace ctc
