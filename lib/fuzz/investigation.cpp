#include "fuzz/investigation.h"

#include <fmt/format.h>

#include <algorithm>

#include "case/recipe.h"
#include "case/validity.h"
#include "fuzz/kinship.h"
#include "fuzz/shrinker.h"

namespace ctc {
namespace {

constexpr std::size_t kMostCallsToAnalyse = 16;

Case case_of(const Specimen& specimen, const std::string& name) {
  Case the_case{.name = name, .problem = specimen.problem, .calls = {specimen.fields}};
  the_case.expect.invalid = !find_violations(the_case).empty();
  return the_case;
}

std::map<std::string, FieldValue> facts_of(const Scene& scene) {
  std::map<std::string, FieldValue> facts;
  for (const std::string& name : fact_names()) {
    if (const std::optional<FieldValue> value = fact_value(name, scene)) facts[name] = *value;
  }
  return facts;
}

Fault with_signature(Lab& lab, Fault fault, const Trigger& defining) {
  const Testbed& bed = lab.testbed();
  const Finding& finding = bed.policy().first_failure(fault.seen.result);
  fault.signature = make_signature(bed.backend().short_name(), fault.seen.result.path, finding.kind,
                                   finding.phase, defining);
  return fault;
}

}  // namespace

std::string Fault::sentence() const {
  if (!reproduced) return kUnreproduced;
  return trigger_sentence(analysis, sequence.size() - 1);
}

std::string Fault::name(const Policy& policy) const {
  const std::uint64_t hash = stable_hash(seen.result.backend + signature);
  return fmt::format("{}-{:08x}", name_of(policy.first_failure(seen.result).kind), hash >> 32U);
}

bool Fault::explains(const Observation& other) const {
  return seen.symptom->explains(*other.symptom) && meets(other.scene(), reach_of(analysis.trigger));
}

Case Fault::as_case(const std::string& name) const {
  Case the_case = case_of(sequence.back(), name);
  the_case.description = "Shows " + signature + ", which " + sentence() + ".";
  for (std::size_t i = 0; i + 1 < sequence.size(); ++i) {
    the_case.preceded_by.push_back(case_of(sequence[i], "earlier-" + std::to_string(i + 1)));
  }
  return the_case;
}

Result Fault::as_result(const Policy& policy, const std::string& name,
                        const std::string& file) const {
  Result result = seen.result;
  result.case_name = name;
  result.file = file;
  result.discovery = {.trigger = analysis.trigger,
                      .sentence = sentence(),
                      .facts = facts_of(seen.scene_of_a_sample()),
                      .earlier_calls = sequence.size() - 1,
                      .reproduced = reproduced};
  // One finding for one fault: the others follow from the first.
  result.verdict.findings = {policy.first_failure(seen.result)};
  result.verdict.findings[0].signature = signature;
  return result;
}

Fault investigate(Lab& lab, const Sequence& sequence, const Observation& seen,
                  const Inquiry& inquiry) {
  const Symptom::Family family = seen.symptom->family;
  const bool repeated = family == Symptom::Family::repeat;
  // Quickly at first. If a fresh worker then disagrees, the shared one misled us.
  lab.testbed().pool().retire_long_lived();
  const Lab::Conditions quick{
      .fresh = repeated, .repeated = repeated, .hurried = family == Symptom::Family::timeout};
  for (const Lab::Conditions& conditions : {quick, Lab::Conditions{.repeated = repeated}}) {
    Search search(lab, conditions, sequence, seen, inquiry.limits, inquiry.wanted);
    shrink(search, inquiry.pinned);
    Observation confirmed = lab.observe(search.best(), {.repeated = repeated});
    if (!confirmed.symptom || !confirmed.symptom->explains(*seen.symptom)) continue;
    Fault fault{search.best(), std::move(confirmed)};
    const std::size_t calls = fault.sequence.size();
    if (calls <= kMostCallsToAnalyse)
      fault.analysis = analyse(lab, conditions, search, inquiry.pinned);
    // Where earlier calls matter, the last one is only a witness.
    const Trigger defining = calls > 1 ? Trigger() : defining_part(fault.analysis.trigger);
    return with_signature(lab, std::move(fault), defining);
  }
  return unreproduced_fault(lab, sequence, seen);
}

Fault unreproduced_fault(Lab& lab, Sequence sequence, Observation seen) {
  Fault fault = with_signature(lab, {std::move(sequence), std::move(seen)}, {});
  fault.signature += "/unreproduced";
  fault.reproduced = false;
  return fault;
}

}  // namespace ctc
