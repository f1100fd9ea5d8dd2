#include "fuzz/lab.h"

#include <algorithm>
#include <array>

#include "case/input_kinds.h"
#include "case/validity.h"
#include "judge/judge.h"

namespace ctc {

Observation::Observation(const Testbed& bed, std::shared_ptr<Reference> received, Result judged)
    : reference(std::move(received)), call(bed.resolve(judged.fields)), result(std::move(judged)) {
  if (result.status != Status::diverged) return;
  const std::vector<Violation> violations = find_violations(reference->problem(), call);
  const Finding& first = bed.policy().first_failure(result);
  symptom.emplace(first, result.path, !violations.empty());
  if (first.mismatch && first.kind != Kind::imprecise)
    severity = first.mismatch->error() / first.mismatch->bound;
  sample = first.where.sample;
}

Scene Observation::scene_of_a_sample() const {
  const std::vector<Label>& labels = reference->problem().labels;
  if (sample || labels.empty()) return scene();
  return scene().at(std::ranges::max_element(labels, {}, &Label::size) - labels.begin());
}

std::shared_ptr<Reference> reference_for(const Testbed& bed, Problem problem,
                                         const CallFields& fields) {
  return std::make_shared<Reference>(as_received(std::move(problem), bed.resolve(fields).dtype),
                                     bed.oracle());
}

Experiment::Experiment(const Testbed& bed, const Sequence& sequence) : last{} {
  for (const auto& [problem, fields] : sequence) {
    if (!references.empty() && !bed.refuse(last)) earlier.push_back(last.request());
    last = {references.emplace_back(reference_for(bed, problem, fields)).get(), fields};
  }
}

Patience brief(const Patience& full) {
  return {std::min(full.for_any_call, Seconds(0.04)), Seconds(3e-7)};
}

Observation Lab::observe(const Sequence& sequence, const Conditions& conditions) {
  Testbed& bed = testbed();
  bed.pool().set_patience(conditions.hurried ? brief(patience_) : patience_);
  const auto [references, earlier, trial] = Experiment(bed, sequence);
  std::optional<Result> result = bed.refuse(trial);
  if (!result)
    result =
        earlier.empty() ? judge_alone(trial, conditions) : examiner_.examine_fresh(trial, earlier);
  return {bed, references.back(), *std::move(result)};
}

Result Lab::judge_alone(const Trial& trial, const Conditions& conditions) {
  Testbed& bed = testbed();
  const bool invalid = bed.is_invalid(trial);
  const bool fresh = conditions.fresh || invalid;
  const Outcome outcome = fresh ? bed.run_fresh(trial) : bed.run_shared(trial);
  const Hearing hearing = bed.hearing(trial);
  Result result = hearing.assess(outcome);
  if (!conditions.repeated || invalid || result.status == Status::diverged || !result.ran() ||
      !hearing.conventions().promises_repeatability(result.path)) {
    return result;
  }
  const Outcome again =
      fresh ? bed.run_fresh(trial, std::array{trial.request()}) : bed.run_shared(trial);
  if (const auto finding = judge_repeat(trial.reference->problem(), outcome, again))
    hearing.add_finding(*finding, result);
  return result;
}

}  // namespace ctc
