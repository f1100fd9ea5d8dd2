#include "runner/examiner.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "judge/judge.h"

namespace ctc {
namespace {

// A repeat doubles the backend's time, which a large batch cannot afford.
constexpr std::size_t kMaxElementsToRepeat = 1U << 20U;

bool should_repeat(const Hearing& hearing, const Result& result, const Outcome& outcome) {
  return result.ran() && hearing.conventions().promises_repeatability(result.path) &&
         outcome.memory_faults.empty() &&
         hearing.reference.problem().shape.size() <= kMaxElementsToRepeat;
}

Finding inconsistency(const Finding& cause, const std::string& message) {
  return {Kind::inconsistent, cause.phase, message, cause.where};
}

}  // namespace

std::vector<Result> Examiner::examine(std::span<const Trial> trials,
                                      std::span<const Request> earlier) {
  std::vector<Result> results(trials.size());
  std::vector<std::size_t> shared;
  std::vector<Request> requests;
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const Trial& trial = trials[i];
    if (std::optional<Result> refusal = bed_.refuse(trial)) {
      results[i] = *std::move(refusal);
    } else if (!earlier.empty() || bed_.is_invalid(trial)) {
      results[i] = examine_fresh(trial, earlier);
    } else {
      shared.push_back(i);
      requests.push_back(trial.request());
    }
  }
  for (std::size_t done = 0; done < shared.size();) {
    for (const Outcome& outcome : bed_.pool().run_some(std::span(requests).subspan(done))) {
      const std::size_t i = shared[done++];
      results[i] = follow_up(trials[i], outcome);
    }
  }
  return results;
}

Result Examiner::examine_fresh(const Trial& trial, std::span<const Request> earlier) {
  const Outcome outcome = bed_.run_fresh(trial, earlier);
  const Hearing hearing = bed_.hearing(trial);
  Result result = hearing.assess(outcome);
  if (earlier.empty() || outcome.lost_worker()) return result;
  if (result.status == Status::diverged)
    return blame_divergence(trial, std::move(result), earlier.size());
  if (should_repeat(hearing, result, outcome) && !bed_.is_invalid(trial)) {
    const auto finding = judge_repeat(trial.reference->problem(), bed_.run_fresh(trial), outcome);
    if (finding) hearing.add_finding(*finding, result);
  }
  return result;
}

std::vector<Result> Examiner::take_incidents() {
  std::ranges::move(bed_.take_failed_starts(), std::back_inserter(incidents_));
  return std::exchange(incidents_, {});
}

Result Examiner::follow_up(const Trial& trial, const Outcome& outcome) {
  if (outcome.lost_worker()) return blame_crash(trial, outcome);
  const Hearing hearing = bed_.hearing(trial);
  Result result = hearing.assess(outcome);
  if (should_repeat(hearing, result, outcome)) {
    const Outcome again = bed_.run_shared(trial);
    if (again.lost_worker()) return blame_crash(trial, again);
    if (const auto finding = judge_repeat(trial.reference->problem(), outcome, again)) {
      hearing.add_finding(*finding, result);
      return result;
    }
  }
  if (result.status != Status::diverged) return result;
  if (outcome.earlier_calls > 0 &&
      !confirmed_.contains(bed_.policy().first_failure(result).signature)) {
    result = blame_divergence(trial, std::move(result), outcome.earlier_calls);
  }
  if (result.status == Status::diverged) try_sample_alone(trial, result);
  return result;
}

// The long-lived worker may have been damaged by any earlier call, or killed from outside.
Result Examiner::blame_crash(const Trial& trial, const Outcome& outcome) {
  const Outcome fresh = bed_.run_fresh(trial);
  if (!fresh.lost_worker()) {
    incidents_.push_back(
        bed_.incident(outcome, fmt::format("after {}, in a call that a fresh worker survives",
                                           counted(outcome.earlier_calls, "earlier call"))));
  }
  return bed_.assess(trial, fresh);
}

Result Examiner::blame_divergence(const Trial& trial, Result result, std::size_t earlier_calls) {
  const Finding& cause = bed_.policy().first_failure(result);
  Result fresh = bed_.assess(trial, bed_.run_fresh(trial));
  if (fresh.status == Status::diverged) {
    confirmed_.insert(cause.signature);
    return result;
  }
  fresh.loss = result.loss;
  bed_.hearing(trial).add_finding(
      inconsistency(cause, fmt::format("a fresh worker gets it right, but after {}: {}",
                                       counted(earlier_calls, "earlier call"), cause.message)),
      fresh);
  return fresh;
}

void Examiner::try_sample_alone(const Trial& trial, Result& result) {
  const Problem& problem = trial.reference->problem();
  const Finding cause = bed_.policy().first_failure(result);
  if (problem.shape.batch < 2 || !cause.mismatch || !cause.where.sample) return;
  Reference alone(select_samples(problem, std::array{*cause.where.sample}), bed_.oracle());
  const Trial single{&alone, trial.fields};
  const Outcome outcome = bed_.run_shared(single);
  if (outcome.lost_worker()) {
    incidents_.push_back(bed_.incident(outcome, "while a wrong sample was tried on its own"));
    return;
  }
  if (bed_.assess(single, outcome).status != Status::pass) return;
  bed_.hearing(trial).add_finding(
      inconsistency(cause,
                    fmt::format("sample {} is right on its own, so the fault needs its batch",
                                *cause.where.sample)),
      result);
}

}  // namespace ctc
