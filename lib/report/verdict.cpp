#include "report/verdict.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "report/bug_groups.h"

namespace ctc {
namespace {

void add_shortfalls_of_backend(const Report& report, const BackendStatus& backend,
                               std::vector<InputError>& found) {
  if (!backend.info)
    found.emplace_back(backend.name + " cannot run", backend.problem, backend.remedy);
  const UntestedCalls untested = untested_calls(report, backend.name);
  if (!untested.are_too_many()) return;
  const ValueCounts values = report.values_of(backend.name);
  const bool declines = untested.declined > 0;
  found.emplace_back(
      backend.name,
      fmt::format("{}: of {}, {}{}",
                  values.compared == 0 ? "no value was compared" : "too few values were compared",
                  counted(untested.offered, "valid call"), untested.text(),
                  declines ? "; it declined the first, saying: " + values.why_declined : ""),
      declines ? "declare its limits, or keep to the calls that it takes with --set or --cap"
               : "fix the known fault, or keep clear of it with --set or --cap");
}

void add_interruption(const Report& report, std::vector<InputError>& found) {
  if (!report.campaign || !report.campaign->interrupted) return;
  if (report.campaign->merged_shards.empty()) {
    found.emplace_back(
        "", "a signal ended the campaign after " + counted(report.summary.cases, "case"));
  } else if (report.obstacles.empty()) {  // As a rule, one of those names the shard.
    found.emplace_back("", "a signal ended a shard of the campaign");
  }
}

}  // namespace

std::string UntestedCalls::text() const {
  std::vector<std::string> parts;
  for (const auto& [count, fate] : {std::pair{declined, "declined"},
                                    {avoided, "left out for a crash or hang"},
                                    {ended_by_known, "ended by a known fault"}}) {
    if (count > 0)
      parts.push_back(fmt::format("{} {} {}", count, count == 1 ? "was" : "were", fate));
  }
  return listed(parts, "and");
}

UntestedCalls untested_calls(const Report& report, const std::string& backend) {
  const ValueCounts values = report.values_of(backend);
  const bool new_bug_ends_calls = std::ranges::any_of(report.bugs, [&](const Bug& bug) {
    return bug.result.backend == backend && !bug.finding().is_understood() &&
           ends_its_call(bug.finding()) && !bug.symptom().invalid_call;
  });
  return {.offered = values.offered(),
          .declined = values.declined,
          .avoided = values.avoided,
          .ended_by_known = report.campaign && !new_bug_ends_calls ? values.failed : 0,
          .avoids_new_bug = new_bug_ends_calls};
}

std::vector<InputError> bad_input_of(const Report& report) {
  std::vector<InputError> found = report.errors;
  if (!report.campaign) return found;
  std::vector<std::string> missing;
  for (const std::size_t number : report.campaign->missing_shards())
    missing.push_back(std::to_string(number));
  if (!missing.empty()) {
    const bool one = missing.size() == 1;
    found.emplace_back("",
                       fmt::format("{} {} of {} {} missing", one ? "shard" : "shards",
                                   shortened(listed(missing, "and"), 500), report.campaign->shards,
                                   one ? "is" : "are"),
                       "give the report of every shard; the counts leave out the missing ones");
  }
  return found;
}

std::vector<InputError> shortfalls_of(const Report& report) {
  std::vector<InputError> found = report.obstacles;
  add_interruption(report, found);
  if (report.backends_were_named) {
    for (const BackendStatus& backend : report.backends)
      add_shortfalls_of_backend(report, backend, found);
  }
  for (const std::string& requirement : report.unmet_requirements)
    found.emplace_back("--require " + requirement,
                       "no such call ran, or none had its values compared");
  if (!found.empty() || !report.errors.empty()) return found;
  // A case may be there to show a known finding. A campaign that met nothing else tested nothing.
  const Summary& summary = report.summary;
  const ValueCounts all = summary.all_values();
  const bool is_untested = all.asked > 0 && all.compared + (report.campaign ? 0 : all.failed) == 0;
  if (!summary.anything_ran()) {
    found.emplace_back("", "nothing ran: every call was skipped or unsupported");
  } else if (is_untested && summary.with(Status::diverged) == 0) {
    found.emplace_back("", "no value was compared: no valid call gave one that could be judged");
  }
  return found;
}

std::vector<InputError> why_incomplete(const Report& report) {
  std::vector<InputError> found = shortfalls_of(report);
  std::ranges::copy(bad_input_of(report), std::back_inserter(found));
  return found;
}

ReportVerdict verdict_of(const Report& report) {
  if (!why_incomplete(report).empty()) return ReportVerdict::incomplete;
  const std::vector<BugGroup> bugs = group_by_bug(report);
  if (report.summary.with(Status::diverged) > 0 || std::ranges::any_of(bugs, &BugGroup::is_new))
    return ReportVerdict::failed;
  return bugs.empty() ? ReportVerdict::passed : ReportVerdict::nothing_new;
}

}  // namespace ctc
