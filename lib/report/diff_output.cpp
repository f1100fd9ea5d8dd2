#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "report/answer.h"
#include "report/diff.h"
#include "report/finding_text.h"
#include "report/report_json.h"

namespace ctc {
namespace {

constexpr std::array kChanges{std::pair{"new", &Diff::added}, std::pair{"fixed", &Diff::fixed},
                              std::pair{"unchanged", &Diff::unchanged},
                              std::pair{"untested", &Diff::untested}};

std::string side_text(const BackendStatus* backend) {
  if (backend == nullptr) return "nothing";
  return backend->name + " " + (backend->info ? backend->info->version : "(did not run)");
}

Json side_json(const BackendStatus* backend) {
  if (backend == nullptr) return {};
  return {{"name", backend->name},
          {"version", backend->info ? Json(backend->info->version) : Json()}};
}

std::string change_text(const char* change, const BugGroup& bug, bool with_details) {
  constexpr std::size_t kMargin = 11;
  const Result& result = *bug.row.result;
  const KnownFinding* entry = bug.finding->entry();
  std::string what = title_of(*bug.finding);
  if (entry == nullptr)
    what += bug.row.bug != nullptr ? ": " + bug.row.bug->sentence() : ", in " + result.case_name;
  std::string text =
      fmt::format("{:<{}}{} ({})\n", change, kMargin, printable(what), printable(result.backend));
  if (!with_details) return text;
  text += wrapped(shortened(finding_text(*bug.finding), kMaxRemarkBytes), kMargin, kMargin);
  if (entry != nullptr && !entry->workaround.empty())
    text += wrapped("Workaround: " + entry->workaround, kMargin, kMargin);
  return text;
}

}  // namespace

Json diff_json(const Diff& diff) {
  Json out{{"format", "ctc-conform/diff"},
           {"version", 1},
           {"verdict", name_of(diff.verdict)},
           {"backends", Json::array()}};
  for (const auto& [before, after] : diff.backends)
    out["backends"].push_back({{"old", side_json(before)}, {"new", side_json(after)}});
  for (const auto& [change, bugs] : kChanges) {
    Json& list = out[change] = Json::array();
    // Their places in `results` would not say of which report.
    for (const BugGroup& bug : diff.*bugs) list.emplace_back(bug_group_json(bug)).erase("results");
  }
  return out;
}

std::string diff_text(const Diff& diff) {
  std::string text;
  for (const auto& [before, after] : diff.backends)
    text += printable("from " + side_text(before) + " to " + side_text(after)) + '\n';
  for (const auto& [change, bugs] : kChanges) {
    for (const BugGroup& bug : diff.*bugs) text += change_text(change, bug, bugs == &Diff::added);
  }
  return text;
}

std::string diff_verdict(const Diff& diff) {
  std::string text =
      fmt::format("{}: {}, {} fixed and {} unchanged.", verdict_word(diff.verdict),
                  counted(diff.added.size(), "new bug"), diff.fixed.size(), diff.unchanged.size());
  if (!diff.untested.empty())
    text +=
        fmt::format(" {} did not show again, but had too little chance to.", diff.untested.size());
  if (diff.verdict == ReportVerdict::incomplete) text += " The later run had errors.";
  return text + '\n';
}

}  // namespace ctc
