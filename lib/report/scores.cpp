#include "report/scores.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "report/finding_text.h"

namespace ctc {
namespace {

std::string commonest(const std::map<std::string, std::size_t>& reasons) {
  if (reasons.empty()) return "";
  const auto most = std::ranges::max_element(reasons, {}, [](auto& entry) { return entry.second; });
  return (reasons.size() > 1 ? ", such as: " : ": ") + shortened(most->first, kMaxRemarkBytes);
}

void count_results(const std::vector<Result>& results, Score& score) {
  std::map<std::pair<std::string, std::string>, bool> passes;
  std::map<Status, std::map<std::string, std::size_t>> reasons;
  for (const Result& result : results) {
    if (result.backend != score.backend->name || result.case_name == kIncidentCaseName) continue;
    if (result.ran()) {
      bool& passed = passes.try_emplace({result.case_name, result.file}, true).first->second;
      passed = passed && result.status == Status::pass;
    } else {
      ++(result.status == Status::skipped ? score.skipped : score.unsupported);
      ++reasons[result.status][result.reason];
    }
  }
  score.tested = passes.size();
  score.passed = std::ranges::count_if(passes, [](const auto& entry) { return entry.second; });
  score.why_skipped = commonest(reasons[Status::skipped]);
  score.why_unsupported = commonest(reasons[Status::unsupported]);
}

}  // namespace

std::string Score::result_text() const {
  if (tested > 0)
    return fmt::format("{} of {} pass{}", passed, counted(tested, "case"), tested == 1 ? "es" : "");
  return ran() ? counted(compared, "call") + " compared" : "not tested";
}

std::string Score::remarks_text() const {
  if (!backend->info) return shortened(backend->problem, kMaxRemarkBytes);
  std::vector<std::string> remarks;
  if (new_bugs > 0) remarks.push_back(counted(new_bugs, "new bug"));
  if (known_bugs > 0) remarks.push_back(counted(known_bugs, "known bug"));
  // Most backends lack some of the suite's calls, which is no news unless it is all there is.
  if (unsupported > 0) {
    remarks.push_back(counted(unsupported, "call") + " unsupported" +
                      (tested > 1 ? "" : why_unsupported));
  }
  if (skipped > 0) remarks.push_back(counted(skipped, "call") + " skipped" + why_skipped);
  return fmt::format("{}", fmt::join(remarks, "; "));
}

std::vector<Score> scores_of(const Report& report, std::span<const BugGroup> bugs) {
  std::vector<Score> scores;
  for (const BackendStatus& backend : report.backends) {
    Score& score = scores.emplace_back(Score{&backend});
    count_results(report.results, score);
    score.compared = report.values_of(backend.name).compared;
    for (const BugGroup& bug : bugs) {
      if (bug.backend() == backend.name) ++(bug.is_new() ? score.new_bugs : score.known_bugs);
    }
  }
  return scores;
}

}  // namespace ctc
