#include "findings/bug_list.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace ctc {
namespace {

// One failure to reproduce may be bad luck, and should not stop further tries.
constexpr std::size_t kTriesToReproduce = 3;

const std::string& key_of(const Finding& understood) {
  return understood.known != nullptr ? understood.known->id : understood.signature;
}

bool are_alike(const Bug& bug, const Symptom& other) {
  const Symptom own = bug.first_symptom.value_or(bug.symptom());
  return own.explains(other) || other.explains(own);
}

// Shards may have met two bugs of one signature in either order, so the "+" does not count.
bool are_twins(const Bug& first, const Bug& second) {
  const auto stem = [](const Bug& bug) {
    const std::string_view signature = bug.finding().signature;
    return signature.substr(0, signature.find_last_not_of('+') + 1);
  };
  return stem(first) == stem(second) &&
         are_alike(first, second.first_symptom.value_or(second.symptom()));
}

// A trigger that was not established says too little to take over one that was.
bool may_cover(const Bug& general, const Bug& special) {
  return general.stands_alone() && special.stands_alone() &&
         (!general.cut_short || special.cut_short) && general.symptom().explains(special.symptom());
}

// Half the gradient here and its negative there are two bugs, however alike their inputs.
bool have_different_laws(const Bug& first, const Bug& second) {
  return first.is_unlike(second.finding()) && second.is_unlike(first.finding());
}

// A ratio of 0 does not count, since any two bugs that skip some work both leave zeros.
bool share_a_law(const Bug& first, const Bug& second) {
  ErrorShapes both = first.shapes;
  note_errors(both, second.shapes);
  const Finding& own = first.finding();
  return own.kind == second.finding().kind && own.phase == second.finding().phase &&
         !second.shapes.empty() && !first.shapes.empty() &&
         std::ranges::any_of(both, [&](const ErrorShape& shape) {
           return shape.kind == own.kind && shape.phase == own.phase && shape.has_law() &&
                  shape.ratio != 0;
         });
}

// A clamp, or a finite stand-in for -inf, shows at a limit that differs with the dtype, and as
// several kinds. A NaN that only a mask or an infeasible sample brings out has another cause.
bool meet_one_end_of_range(const Bug& first, const Bug& second) {
  const auto has_limit = [](const Bug& bug) {
    return std::ranges::any_of(bug.trigger, [](const auto& entry) {
      return is_about_range(entry.first) && entry.second.min && entry.second.min < kLargestFact;
    });
  };
  const auto is_nan = [](const Bug& bug) {
    return bug.finding().mismatch && std::isnan(bug.finding().mismatch->value);
  };
  return first.symptom().family == Symptom::Family::value && is_about_range(first.trigger) &&
         is_about_range(second.trigger) && is_about_range(widened(first.trigger, second.trigger)) &&
         (is_nan(first) == is_nan(second) || (has_limit(first) && has_limit(second)));
}

bool keeps_a_large_size(const Trigger& trigger) {
  return std::ranges::any_of(trigger,
                             [](const auto& entry) { return entry.second.min > kSmallSize; });
}

// For two bugs of which neither's trigger covers the other's case.
bool have_one_cause(const Bug& general, const Bug& special) {
  if (!may_cover(general, special) || special.cut_short) return false;
  if (meet_one_end_of_range(general, special) || !general.finding().site.empty()) return true;
  if (have_different_laws(general, special)) return false;
  return share_a_rare_condition(general.trigger, special.trigger) ||
         (share_a_law(general, special) &&
          keeps_a_large_size(widened(general.trigger, special.trigger)));
}

// Removes lower limits that only reflect the shrunk case: "L ≥ 2" goes if the other bug's case has
// L = 1. It stays if the other bug needs L ≤ 1, which makes it a different one.
Trigger without_small_sizes_missed_by(const Bug& other, Trigger trigger) {
  const Trigger defining = defining_part(trigger);
  std::erase_if(trigger, [&](const auto& entry) {
    const std::string& name = entry.first;
    const bool needed_small = other.trigger.contains(name) && other.trigger.at(name).max;
    return !defining.contains(name) && !needed_small && !meets(other.facts, {entry});
  });
  return trigger;
}

// The trigger for both, if `general` explains `special`.
std::optional<Trigger> explanation(const Bug& general, const Bug& special) {
  if (may_cover(general, special) && !have_different_laws(general, special)) {
    if (meets(special.facts, general.trigger)) return general.trigger;
    Trigger wider = without_small_sizes_missed_by(special, general.trigger);
    if (meets(special.facts, wider)) return wider;
    if (meets(special.facts, reach_of(wider))) return widened(general.trigger, special.trigger);
  }
  if (have_one_cause(general, special)) return widened(general.trigger, special.trigger);
  return std::nullopt;
}

}  // namespace

void BugList::set_trigger(Bug& bug, const Trigger& trigger) const {
  if (bug.trigger == trigger) return;
  const auto terms = [](const Trigger& one) {
    return make_signature("", "", {}, {}, defining_part(one));
  };
  const bool has_other_terms = terms(bug.trigger) != terms(trigger);
  bug.trigger = trigger;
  if (!has_other_terms) return;
  bug.sign();
  make_signature_unique(bug);
}

void BugList::absorb(Bug& bug, const Bug& other, const Trigger& trigger_of_both) const {
  bug.outliers += other.outliers + (meets(other.facts, reach_of(bug.trigger)) ? 0 : 1);
  set_trigger(bug, trigger_of_both);
  note_errors(bug.shapes, other.shapes);
  bug.count += other.count;
  bug.first_case = std::min(bug.first_case, other.first_case);
  bug.seconds = std::min(bug.seconds, other.seconds);
  std::vector<std::string> names = other.accounts_for;
  if (!other.result.case_name.empty()) names.push_back(other.result.case_name);
  for (const std::string& name : names) {
    if (name != bug.result.case_name && std::ranges::count(bug.accounts_for, name) == 0)
      bug.accounts_for.push_back(name);
  }
}

// Each bug that it absorbs may widen its trigger, so the search then starts again.
void BugList::absorb_all_explained_by(Bug& bug) {
  for (auto other = new_.begin(); other != new_.end();) {
    const std::optional<Trigger> both = &*other == &bug ? std::nullopt : explanation(bug, *other);
    if (!both) {
      ++other;
      continue;
    }
    const Bug absorbed = std::move(*other);
    new_.erase(other);
    absorb(bug, absorbed, *both);
    other = new_.begin();
  }
}

Bug* BugList::add(Bug bug) {
  if (bug.finding().is_understood()) {
    const auto [entry, is_new] = understood_.try_emplace(key_of(bug.finding()), bug);
    if (!is_new) entry->second.count += bug.count;
    return is_new ? &entry->second : nullptr;
  }
  for (Bug& earlier : new_) {
    // If the new bug is the more general, its case is the simpler, so it absorbs `earlier` below.
    if (!are_twins(earlier, bug) && !meets(bug.facts, reach_of(earlier.trigger)) &&
        explanation(bug, earlier) == bug.trigger)
      continue;
    const std::optional<Trigger> both =
        are_twins(earlier, bug) && !have_different_laws(earlier, bug)
            ? widened(earlier.trigger, bug.trigger)
            : explanation(earlier, bug);
    if (!both) continue;
    absorb(earlier, bug, *both);
    absorb_all_explained_by(earlier);
    return nullptr;
  }
  Bug& listed = new_.emplace_back(std::move(bug));
  absorb_all_explained_by(listed);
  make_signature_unique(listed);
  return &listed;
}

Bug* BugList::find_cause(const Observation& seen, bool by_symptom_alone) {
  const Symptom symptom = seen.symptom();
  // An exact match comes first. Else a near one would widen, hit by hit, over another bug's cases.
  Bug* near_miss = nullptr;
  Bug* look_alike = nullptr;
  for (Bug& bug : new_) {
    if (!bug.stands_alone() || !bug.symptom().explains(symptom)) continue;
    const Scene scene = seen.scene();
    if (meets(scene, reach_of(bug.trigger)) && !bug.is_unlike(*seen.failure)) {
      if (meets(scene, bug.trigger)) return &bug;
      if (near_miss == nullptr) near_miss = &bug;
    }
    if (look_alike == nullptr && (by_symptom_alone || bug.cut_short)) look_alike = &bug;
  }
  return near_miss != nullptr ? near_miss : look_alike;
}

void BugList::count_hit(Bug& bug, const Observation& seen) {
  ++bug.count;
  note_hit(bug.shapes, seen.result, *seen.failure);
  // The help for a backend that ignores `blank` needs a case in which no label is the class that it
  // uses instead. The shrunk case often has such a label, so a later hit may supply the help.
  std::string& help = bug.finding().help;
  const Trigger defining = defining_part(bug.trigger);
  if (help.empty() && defining.size() == defining.count("blank") && seen.failure->mismatch &&
      std::isfinite(seen.failure->mismatch->expected))
    help = seen.failure->help;
  const Scene scene = seen.scene();
  if (meets(scene, bug.trigger)) return;
  const bool is_outlier = !meets(scene, reach_of(bug.trigger));
  set_trigger(bug, widened(bug.trigger, scene));
  if (!is_outlier) return;
  ++bug.outliers;
  // It may be another bug, and there was no time to find out.
  if (bug.stands_alone() && !std::exchange(bug.cut_short, true)) {
    bug.sign();
    make_signature_unique(bug);
  }
}

Bug* BugList::find_cause_in_history(const Symptom& symptom) {
  const auto bug = std::ranges::find_if(new_, [&](const Bug& listed) {
    return !listed.stands_alone() && are_alike(listed, symptom) &&
           (listed.reproduced || listed.cut_short || listed.count >= kTriesToReproduce);
  });
  return bug == new_.end() ? nullptr : &*bug;
}

// Two bugs may differ only in what a signature leaves out, such as an error's text.
void BugList::make_signature_unique(Bug& bug) const {
  std::string& signature = bug.finding().signature;
  while (std::ranges::any_of(new_, [&](const Bug& other) {
    return &other != &bug && other.finding().signature == signature;
  }))
    signature += '+';
}

void BugList::count_understood(const Result& result, std::size_t case_index) {
  std::set<std::string> counted;
  for (const Finding& finding : result.verdict.findings) {
    if (!finding.is_understood() || !counted.insert(key_of(finding)).second) continue;
    const auto [entry, is_new] = understood_.try_emplace(key_of(finding));
    Bug& bug = entry->second;
    if (!is_new) {
      ++bug.count;
      continue;
    }
    bug = {.result = result, .first_case = case_index};
    bug.result.case_name = "case-" + std::to_string(case_index);
    bug.result.verdict.findings = {finding};
    if (finding.known != nullptr) bug.trigger = finding.known->trigger;
  }
}

std::vector<Bug> BugList::all() const {
  std::vector<Bug> bugs(new_.begin(), new_.end());
  for (const auto& [key, bug] : understood_) bugs.push_back(bug);
  return bugs;
}

bool are_one_bug(const Bug& first, const Bug& second) {
  return (are_twins(first, second) && !have_different_laws(first, second)) ||
         explanation(first, second) || explanation(second, first);
}

std::vector<Bug> merge_bugs(std::vector<Bug> bugs) {
  std::ranges::stable_sort(bugs, {}, &Bug::first_case);
  BugList list;
  for (Bug& bug : bugs) list.add(std::move(bug));
  return list.all();
}

}  // namespace ctc
