#include "runner/case_runner.h"

#include "case/input_kinds.h"

namespace ctc {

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
    const Dtype dtype = bed.resolve(fields).dtype;
    const std::tuple key{&source, dtype, bed.oracle()};
    if (!references_.contains(key) && is_received_unchanged(source.problem, dtype)) {
      references_.try_emplace(key, &source.problem, bed.oracle(), threads_);
    } else if (!references_.contains(key)) {
      references_.try_emplace(key, as_received(source.problem, dtype), bed.oracle(), threads_);
    }
    trials.push_back({&references_.at(key), std::move(fields)});
  }
  return trials;
}

}  // namespace ctc
