#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/text.h"
#include "report/documents.h"
#include "report/finding_text.h"
#include "report/render.h"
#include "report/table.h"

namespace ctc {
namespace {

constexpr std::size_t kMaxAttributeBytes = 1000;

class Suite {
 public:
  explicit Suite(std::string name) : name_(std::move(name)) {}

  // `outcome` is "failure", "error" or "skipped", or empty for a pass.
  void add(std::string name, const std::string& outcome = "", const std::string& type = "",
           const std::string& message = "", const std::vector<std::string>& lines = {}) {
    // Viewers merge tests that have the same name, so repeats are numbered.
    if (const std::size_t uses = ++uses_[name]; uses > 1) name += fmt::format(" ({})", uses);
    ++outcomes_[outcome];
    tests_.push_back({{"test", name},
                      {"outcome", outcome},
                      {"type", type},
                      {"message", shortened(message, kMaxAttributeBytes)},
                      {"has_lines", !lines.empty()},
                      {"lines", lines}});
  }

  [[nodiscard]] bool has(const std::string& outcome) const { return outcomes_.contains(outcome); }

  void append_to(Json& view) {
    Json own{{"suite", name_}, {"testcases", tests_}};
    for (const auto& [key, count] :
         {std::pair{"tests", tests_.size()}, std::pair{"failures", outcomes_["failure"]},
          std::pair{"errors", outcomes_["error"]}, std::pair{"skipped", outcomes_["skipped"]}}) {
      own[key] = count;
      view[key] = view.value(key, std::size_t{0}) + count;
    }
    view["suites"].push_back(std::move(own));
  }

 private:
  std::string name_;
  Json tests_ = Json::array();
  std::map<std::string, std::size_t> uses_;
  std::map<std::string, std::size_t> outcomes_;
};

// A known finding is skipped, as an expected failure is in other runners: it is no pass.
void add_result(const Report& report, const ReportRow& row, Suite& suite) {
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
    if (result.status == Status::diverged && standing_of(result, finding) == "new")
      return suite.add(name, "failure", name_of(finding.kind), finding_text(finding), lines);
    if (result.status != Status::known || !finding.is_understood()) continue;
    const std::string why =
        finding.known == nullptr
            ? "inherited from " + finding.inherited_from
            : fmt::format("known as {}: {}", finding.known->id, finding.known->reason);
    return suite.add(name, "skipped", "", why, lines);
  }
  if (result.status == Status::pass) return suite.add(name, "", "", "", lines);
  suite.add(name, "skipped", "", name_of(result.status) + ": " + result.reason);
}

// A campaign lists only its findings, and a suite with no test would look like one that never ran.
void add_campaign_test(const CampaignRecord& campaign, const BackendStatus& backend, Suite& suite) {
  const bool ran = std::ranges::any_of(campaign.coverage, [&](const CoverageRow& row) {
    return row.backend == backend.name && row.cases > 0;
  });
  if (!ran) return suite.add("fuzz", "skipped", "", backend.info ? "no call ran" : backend.problem);
  if (!suite.has("failure")) suite.add("fuzz", "", "", "", {campaign_line(campaign)});
}

}  // namespace

std::string junit_xml(const Report& report) {
  Json view{{"seconds", fmt::format("{:.3f}", report.summary.seconds)}};
  for (const BackendStatus& backend : report.backends) {
    Suite suite(backend.name);
    for (const ReportRow& row : report.rows()) {
      if (row.result->backend == backend.name) add_result(report, row, suite);
    }
    if (report.campaign) add_campaign_test(*report.campaign, backend, suite);
    suite.append_to(view);
  }
  Suite own("ctc-conform");
  for (const InputError& problem : report.problems())
    own.add(shortened(problem.what(), 100), "error", "error", problem.what(),
            {problem.what(), problem.help()});
  for (const KnownFinding* entry : report.summary.stale())
    own.add(entry->id, "skipped", "", "stale: its trigger was met, but it did not show");
  if (own.has("error") || own.has("skipped")) own.append_to(view);
  return render("junit.xml", view, Language::markup);
}

}  // namespace ctc
