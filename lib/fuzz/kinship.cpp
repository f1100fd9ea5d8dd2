#include "fuzz/kinship.h"

#include <algorithm>

#include "fuzz/trigger_analysis.h"

namespace ctc {

Symptom recorded_symptom(const Result& result) {
  const auto& facts = result.discovery.value().facts;
  const bool invalid = facts.contains("invalid") && facts.at("invalid") != FieldValue("none");
  return {result.verdict.findings.at(0), result.path, invalid};
}

bool are_alike(const Symptom& first, const Symptom& second) {
  return first.explains(second) || second.explains(first);
}

Trigger reach_of(Trigger trigger) {
  for (const char* name : {"loss", "logit_gap", "logit_peak"}) {
    if (trigger.contains(name)) trigger[name].min = trigger[name].min.value_or(0) * 3 / 4;
  }
  return trigger;
}

void widen(Trigger& trigger, const Trigger& other) {
  std::erase_if(trigger, [&](const auto& entry) { return !other.contains(entry.first); });
  for (auto& [name, condition] : trigger) {
    const Condition& theirs = other.at(name);
    if (theirs.values.empty()) condition.values.clear();
    for (const FieldValue& value : theirs.values) {
      if (!condition.values.empty() && std::ranges::count(condition.values, value) == 0)
        condition.values.push_back(value);
    }
    condition.min = std::min(condition.min, theirs.min);
    condition.max =
        condition.max && theirs.max ? std::max(condition.max, theirs.max) : std::nullopt;
  }
  std::erase_if(trigger, [](const auto& entry) { return entry.second == Condition{}; });
}

bool stretch_over(Trigger& general, const Trigger& special,
                  const std::function<bool(const Trigger&)>& special_case_meets) {
  const Trigger defining = defining_part(general);
  Trigger relaxed = general;
  std::erase_if(relaxed, [&](const auto& entry) {
    const auto& [name, condition] = entry;
    const bool bounded = special.contains(name) && special.at(name).max;
    return !defining.contains(name) && !bounded && !special_case_meets({entry});
  });
  if (!special_case_meets(relaxed)) return false;
  general = relaxed;
  return true;
}

}  // namespace ctc
