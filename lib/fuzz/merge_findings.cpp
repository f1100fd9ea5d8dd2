#include "fuzz/merge_findings.h"

#include <algorithm>
#include <list>

#include "fuzz/kinship.h"
#include "fuzz/trigger_analysis.h"

namespace ctc {
namespace {

bool facts_meet(const Result& result, const Trigger& trigger) {
  const auto& facts = result.discovery->facts;
  return std::ranges::all_of(trigger, [&](const auto& entry) {
    const auto& [name, condition] = entry;
    return facts.contains(name) && satisfies(name, facts.at(name), condition);
  });
}

// A shard marks its second fault with one signature by a "+", and another may meet that one first.
std::string_view signature_stem(const Result& result) {
  const std::string_view signature = result.verdict.findings.front().signature;
  return signature.substr(0, signature.find_last_not_of('+') + 1);
}

// Whether a trigger says where the fault shows, and its symptom may account for the other's.
bool may_cover(const Result& general, const Result& special) {
  const auto is_plain = [](const Result& result) {
    return result.discovery->reproduced && result.discovery->earlier_calls == 0;
  };
  return is_plain(general) && is_plain(special) &&
         recorded_symptom(general).explains(recorded_symptom(special));
}

void add_hits(Result& fault, const Result& other) {
  Discovery& discovery = *fault.discovery;
  discovery.count += other.discovery->count;
  discovery.first_case = std::min(discovery.first_case, other.discovery->first_case);
  std::vector<std::string> names = other.discovery->accounts_for;
  names.push_back(other.case_name);
  for (const std::string& name : names) {
    if (name != fault.case_name && std::ranges::count(discovery.accounts_for, name) == 0)
      discovery.accounts_for.push_back(name);
  }
}

void set_trigger(Discovery& discovery, const Trigger& trigger) {
  if (std::exchange(discovery.trigger, trigger) == trigger || !discovery.reproduced) return;
  const std::size_t unneeded =
      std::min(discovery.sentence.find("; not "), discovery.sentence.size());
  discovery.sentence.replace(0, unneeded, trigger_sentence({trigger}, discovery.earlier_calls));
}

void enter_fault(std::list<Result>& faults, Result fault) {
  for (Result& earlier : faults) {
    if (signature_stem(earlier) != signature_stem(fault) ||
        !are_alike(recorded_symptom(earlier), recorded_symptom(fault)))
      continue;
    Trigger both = earlier.discovery->trigger;
    widen(both, fault.discovery->trigger);
    set_trigger(*earlier.discovery, both);
    return add_hits(earlier, fault);
  }
  for (Result& earlier : faults) {
    if (may_cover(earlier, fault) && facts_meet(fault, reach_of(earlier.discovery->trigger)))
      return add_hits(earlier, fault);
  }
  faults.remove_if([&](const Result& earlier) {
    Trigger stretched = fault.discovery->trigger;
    if (!may_cover(fault, earlier) ||
        !stretch_over(stretched, earlier.discovery->trigger,
                      [&](const Trigger& trigger) { return facts_meet(earlier, trigger); }))
      return false;
    set_trigger(*fault.discovery, stretched);
    add_hits(fault, earlier);
    return true;
  });
  faults.push_back(std::move(fault));
}

}  // namespace

std::vector<Result> merge_findings(std::vector<Result> findings) {
  std::ranges::stable_sort(findings, {}, [](const Result& result) {
    return result.discovery ? result.discovery->first_case : 0;
  });
  std::vector<Result> merged;
  std::list<Result> faults;
  std::map<std::string, Result> understood;
  for (Result& result : findings) {
    if (!result.discovery) {  // A worker that died while starting.
      if (merged.empty()) merged.push_back(std::move(result));
      continue;
    }
    const Finding& finding = result.verdict.findings.at(0);
    if (!finding.is_understood()) {
      enter_fault(faults, std::move(result));
      continue;
    }
    const auto [entry, is_new] = understood.try_emplace(
        finding.known != nullptr ? finding.known->id : finding.signature, result);
    if (!is_new) entry->second.discovery->count += result.discovery->count;
  }
  std::ranges::move(faults, std::back_inserter(merged));
  for (auto& [key, result] : understood) merged.push_back(std::move(result));
  return merged;
}

}  // namespace ctc
