#include "first_failure.h"

#include <fmt/format.h>

#include "case/input_kinds.h"
#include "report/table.h"

namespace ctc {
namespace {

Sequence specimens_of(const Case& the_case, const CallFields& pinned) {
  Sequence specimens;
  for (const CallFields& fields : pin_fields(the_case.calls, pinned)) {
    Specimen& specimen = specimens.emplace_back(Specimen{the_case.problem, fields});
    // Probabilities would no longer sum to 1 once a class was dropped.
    if (specimen.problem.kind == InputKind::probs)
      specimen.problem = as_received(the_case.problem, resolve_call(fields).dtype);
  }
  return specimens;
}

}  // namespace

std::optional<Fault> shrink_first_failure(Lab& lab, const Case& the_case, const Inquiry& inquiry,
                                          Summary& summary) {
  Sequence earlier;
  for (const Case& predecessor : the_case.preceded_by)
    std::ranges::move(specimens_of(predecessor, inquiry.pinned), std::back_inserter(earlier));
  for (const Specimen& specimen : specimens_of(the_case, inquiry.pinned)) {
    Sequence sequence{specimen};
    Observation seen = lab.observe(sequence, {});
    if (!seen.symptom && !earlier.empty()) {
      sequence.insert(sequence.begin(), earlier.begin(), earlier.end());
      seen = lab.observe(sequence, {});
    }
    summary.count(seen.result);
    if (seen.symptom) return investigate(lab, sequence, seen, inquiry);
  }
  return std::nullopt;
}

std::string shrinkage_line(const Case& the_case, const Fault& fault) {
  return fmt::format("    from {} to {}\n", size_text(the_case.problem),
                     size_text(fault.sequence.back().problem));
}

}  // namespace ctc
