#include "runner/examiner.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "case/validity.h"
#include "judge/judge.h"

namespace ctc {
namespace {

// A repeat doubles the backend's time, which a large batch cannot afford.
constexpr std::size_t kMaxElementsToRepeat = 1U << 20U;

const Finding& first_failure(const Result& result, const Policy& policy) {
  return *std::ranges::find_if(result.verdict.findings,
                               [&](const Finding& finding) { return policy.fails(finding); });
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
    if (std::optional<Result> refusal = refuse(trial)) {
      results[i] = *std::move(refusal);
    } else if (!earlier.empty()) {
      results[i] = examine_after(earlier, trial);
    } else if (!find_violations(trial.reference->problem(), hearing(trial).call()).empty()) {
      results[i] = hearing(trial).assess(run_fresh(trial));
    } else {
      shared.push_back(i);
      requests.push_back(trial.request());
    }
  }
  for (std::size_t done = 0; done < shared.size();) {
    for (const Outcome& outcome : pool_.run_some(std::span(requests).subspan(done))) {
      const std::size_t i = shared[done++];
      results[i] = follow_up(trials[i], outcome);
    }
  }
  return results;
}

std::vector<Result> Examiner::take_incidents() {
  for (const Outcome& outcome : pool_.take_failed_starts())
    add_incident(outcome, "while it was starting");
  return std::exchange(incidents_, {});
}

std::optional<Result> Examiner::refuse(const Trial& trial) const {
  Result result{.backend = backend().name, .fields = trial.fields};
  if (!backend().info) {
    result.reason = backend().problem;
    return result;
  }
  const Problem& problem = trial.reference->problem();
  std::optional<std::string> why = why_inexpressible(problem, hearing(trial).call());
  if (problem.kind == InputKind::scores && hearing(trial).conventions().normalises) {
    why = "it normalises its input, and these log_probs are not normalised";
  }
  if (!why) return std::nullopt;
  result.status = Status::unsupported;
  result.reason = *why;
  return result;
}

Outcome Examiner::run_fresh(const Trial& trial) {
  return std::move(pool_.run_fresh(std::array{trial.request()}).front());
}

Result Examiner::examine_after(std::span<const Request> earlier, const Trial& trial) {
  std::vector<Request> requests(earlier.begin(), earlier.end());
  requests.push_back(trial.request());
  std::vector<Outcome> outcomes = pool_.run_fresh(requests);
  Outcome& last = outcomes.back();
  if (outcomes.size() < requests.size()) {
    const std::string how =
        last.memory_faults.empty() ? last.reply.message : listed(last.memory_faults, "and");
    const Ending ending = last.lost_worker() ? last.reply.ending : Ending::crashed;
    last = {.reply = {ending, fmt::format("preceding call {} made the worker unusable: {}",
                                          outcomes.size(), how)},
            .phase = last.phase};
  }
  Result result = hearing(trial).assess(last);
  if (result.status != Status::diverged || last.lost_worker()) return result;
  return blame_divergence(trial, std::move(result), earlier.size());
}

Result Examiner::follow_up(const Trial& trial, const Outcome& outcome) {
  if (outcome.lost_worker()) return blame_crash(trial, outcome);
  Result result = hearing(trial).assess(outcome);
  const Problem& problem = trial.reference->problem();
  if (result.ran() && hearing(trial).conventions().promises_repeatability(result.path) &&
      problem.shape.size() <= kMaxElementsToRepeat && outcome.memory_faults.empty()) {
    const Outcome again = pool_.run_some(std::array{trial.request()}).front();
    if (again.lost_worker()) return blame_crash(trial, again);
    if (const auto finding = judge_repeat(problem, outcome, again)) {
      hearing(trial).add_finding(*finding, result);
      return result;
    }
  }
  if (result.status != Status::diverged) return result;
  if (outcome.earlier_calls > 0 && !confirmed_.contains(first_failure(result, policy_).signature)) {
    result = blame_divergence(trial, std::move(result), outcome.earlier_calls);
  }
  try_sample_alone(trial, result);
  return result;
}

// The long-lived worker may have been damaged by any earlier call, or killed from outside.
Result Examiner::blame_crash(const Trial& trial, const Outcome& outcome) {
  const Outcome fresh = run_fresh(trial);
  if (!fresh.lost_worker()) {
    add_incident(outcome, fmt::format("after {}, in a call that a fresh worker survives",
                                      counted(outcome.earlier_calls, "earlier call")));
  }
  return hearing(trial).assess(fresh);
}

Result Examiner::blame_divergence(const Trial& trial, Result result, std::size_t earlier_calls) {
  const Finding& cause = first_failure(result, policy_);
  Result fresh = hearing(trial).assess(run_fresh(trial));
  if (fresh.status == Status::diverged) {
    confirmed_.insert(cause.signature);
    return result;
  }
  hearing(trial).add_finding(
      inconsistency(cause, fmt::format("a fresh worker gets it right, but after {}: {}",
                                       counted(earlier_calls, "earlier call"), cause.message)),
      fresh);
  return fresh;
}

void Examiner::try_sample_alone(const Trial& trial, Result& result) {
  const Problem& problem = trial.reference->problem();
  const Finding cause = first_failure(result, policy_);
  if (problem.shape.batch < 2 || !cause.mismatch || !cause.where.sample) return;
  Reference alone(select_samples(problem, std::array{*cause.where.sample}), oracle());
  const Trial single{&alone, trial.fields};
  const Outcome outcome = pool_.run_some(std::array{single.request()}).front();
  if (outcome.lost_worker())
    return add_incident(outcome, "while a wrong sample was tried on its own");
  const Result verdict = hearing(single).assess(outcome);
  if (verdict.status != Status::pass) return;
  hearing(trial).add_finding(
      inconsistency(cause,
                    fmt::format("sample {} is right on its own, so the fault needs its batch",
                                *cause.where.sample)),
      result);
}

void Examiner::add_incident(const Outcome& outcome, const std::string& circumstances) {
  const Kind kind = outcome.reply.ending == Ending::timed_out ? Kind::timeout : Kind::crash;
  const Finding finding{
      .kind = kind,
      .phase = outcome.phase,
      .message = circumstances + ", " + outcome.reply.message,
      .signature = make_signature(backend().name, "worker", kind, outcome.phase, {})};
  incidents_.push_back({.case_name = kIncidentCaseName,
                        .backend = backend().name,
                        .status = Status::diverged,
                        .verdict = {.findings = {finding}}});
}

}  // namespace ctc
