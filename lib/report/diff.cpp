#include "report/diff.h"

#include <algorithm>

#include "findings/bug_list.h"
#include "report/bug_change.h"

namespace ctc {
namespace {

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

struct Side : BackendPart {
  Side(const Report& whole, const BackendStatus* status)
      : BackendPart{whole, status, group_by_bug(whole)} {
    std::erase_if(bugs, [&](const BugGroup& bug) { return bug.backend() != name(); });
    for (const Result& result : report.results) {
      if (result.backend == name() && result.case_name != kIncidentCaseName)
        calls.emplace(call_key(&result), &result);
    }
  }

  [[nodiscard]] bool has_entry_of(const BugGroup& bug) const {
    return std::ranges::any_of(bugs,
                               [&](const BugGroup& own) { return own.shares_entry_with(bug); });
  }

  // Its result for a call of the other side, or null.
  [[nodiscard]] const Result* same_call_as(const Result* result) const {
    const auto [first, end] = calls.equal_range(call_key(result));
    if (first == end) return nullptr;
    // Cases in different folders may have one name.
    const auto in_same_file = std::find_if(
        first, end, [&](const auto& call) { return call.second->file == result->file; });
    return (in_same_file == end ? first : in_same_file)->second;
  }

  std::multimap<CallKey, const Result*> calls;
};

// What the other side makes of the calls that show a bug. Each holds if it does for some call.
struct Rerun {
  bool shows = false;
  bool is_right = false;
  bool is_otherwise_wrong = false;
  bool is_untested = false;
};

Rerun rerun_of(const BugGroup& bug, const Side& other) {
  Rerun rerun;
  for (const Result* result : bug.results) {
    const Result* theirs = other.same_call_as(result);
    if (theirs == nullptr) continue;
    const auto has = [&](auto test) { return std::ranges::any_of(theirs->verdict.findings, test); };
    const auto is_of_this_bug = [&](const Finding& found) {
      return std::ranges::any_of(result->verdict.findings, [&](const Finding& ours) {
        return ours.entry() == bug.finding->entry() && have_same_form(ours, found) &&
               is_warning(ours.kind) == is_warning(bug.finding->kind);
      });
    };
    const auto takes_its_place = [&](const Finding& found) {
      return found.mismatch && found.kind != Kind::imprecise &&
             (found.phase == bug.finding->phase ||
              (found.kind == Kind::non_finite && found.phase == Phase::forward));
    };
    const auto changed = [&](const Finding& found) {
      return takes_its_place(found) && !is_of_this_bug(found);
    };
    if (has(is_of_this_bug)) {
      rerun.shows = true;
      // Of a wrong loss and its gradient, only one may be as it was.
      rerun.is_otherwise_wrong |=
          has(changed) && !has([&](const Finding& found) {
            return found.phase == bug.finding->phase && is_of_this_bug(found);
          });
    } else if (has(takes_its_place)) {
      rerun.is_otherwise_wrong = true;
    } else if (theirs->ran() && !has(ends_its_call) && could_show(other, *theirs, *bug.finding) &&
               theirs->verdict.unjudged.ill_conditioned_samples <=
                   result->verdict.unjudged.ill_conditioned_samples) {
      rerun.is_right = true;
    } else {
      rerun.is_untested = true;
    }
  }
  return rerun;
}

// For bugs that share no call.
bool is_as_before(const BugGroup& later, const Side& after, const BugGroup& earlier,
                  const Side& before) {
  if (later.finding->entry() != nullptr && earlier.finding->entry() != nullptr)
    return later.shares_entry_with(earlier);
  if (later.row.bug != nullptr && earlier.row.bug != nullptr)
    return is_no_worse(*later.row.bug, after, *earlier.row.bug, before);
  return later.finding->signature == earlier.finding->signature &&
         (later.finding->mismatch || have_same_form(*later.finding, *earlier.finding));
}

// Whether `later` is `earlier`, as it was or grown worse, so that one line tells of both.
bool continues(const BugGroup& later, const Side& after, const BugGroup& earlier,
               const Side& before) {
  return is_as_before(later, after, earlier, before) ||
         (later.row.bug != nullptr && earlier.row.bug != nullptr &&
          later.finding->kind == earlier.finding->kind &&
          are_one_bug(*later.row.bug, *earlier.row.bug));
}

void compare_sides(const Side& before, const Side& after, Diff& diff) {
  std::set<CallKey> calls_of_unchanged;
  for (const BugGroup& bug : after.bugs) {
    const Rerun then = rerun_of(bug, before);
    const bool was_there =
        then.shows || std::ranges::any_of(before.bugs, [&](const BugGroup& earlier) {
          return is_as_before(bug, after, earlier, before);
        });
    // One that has spread to a call, or changed in it, is new unless an entry says otherwise.
    const bool is_old =
        before.has_entry_of(bug) || (was_there && !then.is_right && !then.is_otherwise_wrong);
    (is_old ? diff.unchanged : diff.added).push_back(bug);
    if (!is_old) continue;
    for (const Result* result : bug.results) calls_of_unchanged.insert(call_key(result));
  }
  for (const BugGroup& bug : before.bugs) {
    if (after.has_entry_of(bug)) continue;
    const Rerun now = rerun_of(bug, after);
    if (now.shows) {
      const auto is_listed = [&](const CallKey& call) { return calls_of_unchanged.contains(call); };
      if (std::ranges::none_of(bug.results, is_listed, call_key)) diff.unchanged.push_back(bug);
    } else if (now.is_right && !now.is_untested && !now.is_otherwise_wrong) {
      diff.fixed.push_back(bug);
    } else if (std::ranges::none_of(after.bugs, [&](const BugGroup& later) {
                 return continues(later, after, bug, before);
               })) {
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
  // The later report's own verdict stands, but that a bug which both reports have is not new.
  diff.verdict = verdict_of(after);
  if (diff.verdict == ReportVerdict::failed) diff.verdict = ReportVerdict::nothing_new;
  if (!diff.added.empty()) diff.verdict = std::max(diff.verdict, ReportVerdict::failed);
  return diff;
}

}  // namespace ctc
