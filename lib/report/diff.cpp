#include "report/diff.h"

#include <algorithm>

#include "findings/bug_list.h"
#include "report/campaign_text.h"

namespace ctc {
namespace {

// If a bug is due this many times, a campaign misses it by chance only once in 20,000.
constexpr double kHitsThatCannotBeMissed = 10;

std::vector<BackendPair> pair_backends(const Report& before, const Report& after) {
  std::vector<BackendPair> pairs;
  pairs.reserve(after.backends.size());
  for (const BackendStatus& backend : after.backends) pairs.push_back({nullptr, &backend});
  std::vector<const BackendStatus*> left;
  left.reserve(before.backends.size());
  for (const BackendStatus& backend : before.backends) left.push_back(&backend);
  const auto pair_by = [&](auto key) {
    for (BackendPair& pair : pairs) {
      const auto same = std::ranges::find(left, std::invoke(key, pair.after), key);
      if (pair.before != nullptr || same == left.end()) continue;
      pair.before = *same;
      left.erase(same);
    }
  };
  pair_by(&BackendStatus::name);
  pair_by(&BackendStatus::short_name);
  if (left.size() == 1 && std::ranges::count(pairs, nullptr, &BackendPair::before) == 1)
    pair_by([](const BackendStatus*) { return true; });
  for (const BackendStatus* backend : left) pairs.push_back({backend, nullptr});
  return pairs;
}

using CallKey = std::pair<std::string, std::string>;

CallKey call_key(const Result* result) { return {result->case_name, to_text(result->fields)}; }

// One backend's part of a report.
struct Side {
  Side(const Report& whole, const BackendStatus* backend)
      : report(whole), name(backend == nullptr ? "" : backend->name), bugs(group_by_bug(whole)) {
    std::erase_if(bugs, [&](const BugGroup& bug) { return bug.backend() != name; });
    for (const Result& result : report.results) {
      if (result.backend == name) calls.emplace(call_key(&result), &result);
    }
  }

  [[nodiscard]] bool has_entry_of(const BugGroup& bug) const {
    return std::ranges::any_of(bugs,
                               [&](const BugGroup& own) { return own.shares_entry_with(bug); });
  }

  const Report& report;
  std::string name;
  std::vector<BugGroup> bugs;
  std::multimap<CallKey, const Result*> calls;
};

// What the other side makes of the calls that show a bug.
struct Rerun {
  bool shows = false;     // In some call.
  bool is_right = false;  // Likewise.
};

Rerun rerun_of(const BugGroup& bug, const Side& other) {
  Rerun rerun;
  for (const Result* result : bug.results) {
    const auto is_of_this_bug = [&](const Finding& theirs) {
      return std::ranges::any_of(result->verdict.findings, [&](const Finding& ours) {
        return ours.entry() == bug.finding->entry() && ours.kind == theirs.kind &&
               ours.phase == theirs.phase && is_warning(ours.kind) == is_warning(bug.finding->kind);
      });
    };
    // A call that another fault has ended says nothing of this one.
    const auto ends_the_call = [](const Finding& theirs) { return !theirs.mismatch; };
    const auto [first, end] = other.calls.equal_range(call_key(result));
    if (first == end) continue;
    // Cases in different folders may have one name.
    const auto in_same_file = std::find_if(
        first, end, [&](const auto& call) { return call.second->file == result->file; });
    const Result& theirs = *(in_same_file == end ? first : in_same_file)->second;
    if (std::ranges::any_of(theirs.verdict.findings, is_of_this_bug)) {
      rerun.shows = true;
    } else if (theirs.ran() && std::ranges::none_of(theirs.verdict.findings, ends_the_call)) {
      rerun.is_right = true;
    }
  }
  return rerun;
}

bool has_twin(const BugGroup& bug, const Side& other) {
  return std::ranges::any_of(other.bugs, [&](const BugGroup& theirs) {
    if (bug.finding->entry() != nullptr && theirs.finding->entry() != nullptr)
      return bug.shares_entry_with(theirs);
    if (bug.row.bug != nullptr && theirs.row.bug != nullptr)
      return are_one_bug(*bug.row.bug, *theirs.row.bug);
    return bug.finding->signature == theirs.finding->signature;
  });
}

// Whether a later campaign would have met the bug, had it still been there.
bool was_fuzzed_for(const Bug& bug, const Side& before, const Side& after) {
  const std::optional<CampaignRecord>& earlier = before.report.campaign;
  const std::optional<CampaignRecord>& later = after.report.campaign;
  if (!earlier || !later || earlier->profile != later->profile ||
      after.report.values_of(after.name).compared == 0 ||
      earlier->setting("--set") != later->setting("--set") ||
      earlier->setting(caps_key(before.name)) != later->setting(caps_key(after.name)))
    return false;
  const bool had_its_case =
      earlier->seed == later->seed && later->own_shards().size() == later->shards &&
      earlier->setting("--suite") == later->setting("--suite") &&
      after.report.summary.cases > bug.first_case * (later->shards > 1 ? 2 : 1);
  const auto hits = static_cast<double>(bug.count * after.report.summary.cases) /
                    static_cast<double>(std::max<std::size_t>(before.report.summary.cases, 1));
  return had_its_case || hits >= kHitsThatCannotBeMissed;
}

void compare_sides(const Side& before, const Side& after, Diff& diff) {
  std::set<CallKey> calls_of_unchanged;
  for (const BugGroup& bug : after.bugs) {
    const Rerun earlier = rerun_of(bug, before);
    // One that has spread to a call that was right is new, unless an entry says otherwise.
    const bool is_old =
        before.has_entry_of(bug) || (!earlier.is_right && (earlier.shows || has_twin(bug, before)));
    (is_old ? diff.unchanged : diff.added).push_back(bug);
    if (!is_old) continue;
    for (const Result* result : bug.results) calls_of_unchanged.insert(call_key(result));
  }
  for (const BugGroup& bug : before.bugs) {
    if (after.has_entry_of(bug)) continue;
    const Rerun later = rerun_of(bug, after);
    if (later.shows) {
      const auto is_listed = [&](const CallKey& call) { return calls_of_unchanged.contains(call); };
      if (std::ranges::none_of(bug.results, is_listed, call_key)) diff.unchanged.push_back(bug);
    } else if (later.is_right) {
      diff.fixed.push_back(bug);
    } else if (!has_twin(bug, after)) {
      const bool is_gone = bug.row.bug != nullptr && was_fuzzed_for(*bug.row.bug, before, after);
      (is_gone ? diff.fixed : diff.untested).push_back(bug);
    }
  }
}

}  // namespace

Diff compare_reports(const Report& before, const Report& after) {
  Diff diff{pair_backends(before, after)};
  for (const BackendPair& pair : diff.backends)
    compare_sides({before, pair.before}, {after, pair.after}, diff);
  return diff;
}

}  // namespace ctc
