#include "runner/case_runner.h"

#include "case/input_kinds.h"
#include "case/validity.h"

namespace ctc {

void CaseRunner::work_ahead(Oracle oracle) {
  if (!case_.problem.shape.is_large() || case_.calls.empty()) return;
  // A backend whose usual call differs, or that refuses this one, makes it work for nothing.
  const Call call = resolve_call(pin_fields({case_.calls.front()}, pinned_).front());
  if (oracle == Oracle::fast && find_violations(case_.problem, call).empty())
    reference_of(case_, call.dtype, oracle).measure_samples();
}

std::vector<Result> CaseRunner::run(Examiner& examiner) {
  const Testbed& bed = examiner.testbed();
  std::vector<Request> earlier;
  for (const Case& predecessor : case_.preceded_by) {
    for (const Trial& trial : trials_of(predecessor, bed)) {
      if (!bed.refuse(trial)) earlier.push_back(trial.request());
    }
  }
  std::vector<Result> own = examiner.examine(trials_of(case_, bed), earlier);
  std::vector<Result> results = examiner.take_incidents();
  for (Result& result : own) {
    result.case_name = case_.name;
    result.file = case_.file;
    results.push_back(std::move(result));
  }
  return results;
}

std::vector<Trial> CaseRunner::trials_of(const Case& source, const Testbed& bed) {
  std::vector<Trial> trials;
  for (CallFields& fields : pin_fields(source.calls, pinned_)) {
    Reference& reference = reference_of(source, bed.resolve(fields).dtype, bed.oracle());
    trials.push_back({&reference, std::move(fields)});
  }
  return trials;
}

Reference& CaseRunner::reference_of(const Case& source, Dtype dtype, Oracle oracle) {
  const std::tuple key{&source, dtype, oracle};
  if (references_.contains(key)) return references_.at(key);
  if (is_received_unchanged(source.problem, dtype))
    return references_.try_emplace(key, &source.problem, oracle, threads_).first->second;
  return references_.try_emplace(key, as_received(source.problem, dtype), oracle, threads_)
      .first->second;
}

}  // namespace ctc
