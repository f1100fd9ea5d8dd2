#include "fuzz/scout.h"

#include <algorithm>
#include <array>

#include "judge/judge.h"

namespace ctc {
namespace {

// Checks that cost another call run on one case in so many.
constexpr std::uint64_t kRepeatEvery = 8;
constexpr std::uint64_t kAloneEvery = 16;
// A new worker costs as much as some hundred small calls, so later cases get one less often.
constexpr std::uint64_t kFreshEvery = 1024;
constexpr std::uint64_t kFreshOftenUntil = 32'768;
constexpr std::uint64_t kLaterFreshEvery = 8192;

// A worker's life is bounded, so that its history can be replayed, and its leaks stay small.
constexpr std::size_t kCallsInALife = 20'000;
constexpr std::size_t kLogSize = kCallsInALife + 2000;

bool is_due(std::uint64_t index, std::uint64_t every) { return index % every == every / 2 - 1; }

bool gets_a_fresh_worker(std::uint64_t index) {
  return is_due(index, index < kFreshOftenUntil ? kFreshEvery : kLaterFreshEvery);
}

void note_reach(const Problem& problem, std::map<std::string, std::size_t>& reached) {
  for (const auto& [axis, length] :
       {std::pair{"frames", problem.shape.frames}, std::pair{"batch", problem.shape.batch},
        std::pair{"classes", problem.shape.classes},
        std::pair{"label_length", problem.longest_label()}}) {
    reached[axis] = std::max(reached[axis], length);
  }
}

}  // namespace

struct Scout::Probe {
  enum class Role { first, repeat, alone };

  Step step;
  Role role;
  std::shared_ptr<Reference> reference;
  CallFields fields;

  [[nodiscard]] Trial trial() const { return {reference.get(), fields}; }
};

Specimen specimen_for(Generated generated, Step step, const BackendInfo& info,
                      const CallFields& pinned) {
  Specimen specimen = fit_case(std::move(generated), info, pinned);
  Problem& problem = specimen.problem;
  if (step.alone)
    problem = select_samples(
        problem, std::array<std::size_t, 1>{step.index / kAloneEvery % problem.shape.batch});
  return specimen;
}

Scout::Scout(const Plan& plan, const Generator& generator, std::atomic<bool>& hurry)
    : plan_(plan), generator_(generator), hurry_(hurry) {
  for (const BackendSpec& spec : plan.backends) posts_.emplace_back(spec, plan.rules);
}

std::vector<BackendStatus> Scout::backends() const {
  std::vector<BackendStatus> statuses;
  for (const Post& post : posts_) statuses.push_back(post.bed.backend());
  return statuses;
}

Harvest Scout::explore(Range indices) {
  Harvest harvest{.coverage = std::vector<Coverage>(posts_.size()),
                  .requirements = plan_.requirements};
  std::vector<Generated> cases;
  for (std::uint64_t index = indices.first; index < indices.end; ++index) {
    if (plan_.shard.has(index)) cases.push_back(generator_.generate(index));
  }
  harvest.summary.cases = cases.size();

  for (std::size_t backend = 0; backend < posts_.size(); ++backend) {
    Testbed& bed = posts_[backend].bed;
    const auto make_probe = [&](Generated generated, Step step, Probe::Role role) {
      Specimen specimen =
          specimen_for(std::move(generated), step, bed.backend().info.value(), plan_.pinned);
      note_reach(specimen.problem, harvest.reached);
      auto reference = reference_for(bed, std::move(specimen.problem), specimen.fields);
      return Probe{step, role, std::move(reference), std::move(specimen.fields)};
    };
    std::vector<Probe> probes;
    probes.reserve(2 * cases.size());
    for (Generated& generated : cases) {
      const std::uint64_t index = generated.index;
      if (!bed.backend().info) {
        harvest.summary.count({.status = Status::skipped});
        continue;
      }
      std::optional<Generated> to_try_alone;
      if (is_due(index, kAloneEvery)) to_try_alone = generated;
      const bool is_last_use = backend + 1 == posts_.size();
      Probe first = make_probe(is_last_use ? std::move(generated) : Generated(generated), {index},
                               Probe::Role::first);
      const Trial trial = first.trial();
      if (std::optional<Result> refusal = bed.refuse(trial)) {
        harvest.summary.count(*refusal);
      } else if (const bool invalid = bed.is_invalid(trial); invalid && !is_invalid_index(index)) {
        harvest.summary.count(
            {.status = Status::unsupported});  // A pinned label_width is too narrow.
      } else if (invalid) {
        bed.pool().set_patience(plan_.rules.patience);
        record(
            {backend, first.step, {bed, first.reference, bed.assess(trial, bed.run_fresh(trial))}},
            harvest);
      } else {
        const bool has_neighbours = first.reference->problem().shape.batch > 1;
        probes.push_back(std::move(first));
        if (is_due(index, kRepeatEvery))
          probes.emplace_back(probes.back()).role = Probe::Role::repeat;
        if (to_try_alone && has_neighbours) {
          Probe alone = make_probe(*std::move(to_try_alone), {index, true}, Probe::Role::alone);
          if (!bed.refuse(alone.trial())) probes.push_back(std::move(alone));
        }
      }
    }
    const std::size_t earlier_hits = harvest.hits.size();
    run_probes(backend, probes, harvest);
    std::ranges::move(bed.take_failed_starts(), std::back_inserter(harvest.failed_starts));
    // A worker that fails most calls may be stuck in a bad state, and would hide all else.
    if (2 * (harvest.hits.size() - earlier_hits) > cases.size() && cases.size() > 1)
      bed.pool().retire_long_lived();
  }
  std::ranges::stable_sort(harvest.hits, {}, [](const Hit& hit) { return hit.step.index; });
  return harvest;
}

void Scout::run_probes(std::size_t backend, std::vector<Probe>& probes, Harvest& harvest) {
  Post& post = posts_[backend];
  if (post.calls >= kCallsInALife) post.bed.pool().retire_long_lived();
  std::vector<Request> requests;
  requests.reserve(probes.size());
  for (const Probe& probe : probes) requests.push_back({&probe.reference->problem(), probe.fields});

  // A case counts once: by its first call, unless only a further one diverges.
  std::optional<Hit> pending;
  Outcome previous;
  for (std::size_t done = 0; done < probes.size();) {
    const bool hurried = hurry_;
    post.bed.pool().set_patience(hurried ? brief(plan_.rules.patience) : plan_.rules.patience);
    for (Outcome& outcome : post.bed.pool().run_some(std::span(requests).subspan(done))) {
      const Probe& probe = probes[done++];
      if (outcome.earlier_calls == 0 && (!post.log || post.log.use_count() > 1))
        post.log = std::make_shared<std::vector<Step>>(kLogSize);
      post.log->at(outcome.earlier_calls) = probe.step;
      post.calls = outcome.earlier_calls + 1;
      if (outcome.reply.ending == Ending::timed_out) hurry_ = true;

      if (probe.role == Probe::Role::first && pending)
        record(*std::exchange(pending, std::nullopt), harvest);
      if (!pending || !pending->seen.symptom) {
        Hit hit = judge_probe(backend, probe, outcome, previous);
        hit.hurried = hurried;
        if (!pending || hit.seen.symptom) pending = std::move(hit);
      }
      previous = std::move(outcome);
    }
  }
  if (pending) record(*std::move(pending), harvest);
}

Hit Scout::judge_probe(std::size_t backend, const Probe& probe, const Outcome& outcome,
                       const Outcome& previous) {
  Post& post = posts_[backend];
  const Trial trial = probe.trial();
  const Hearing hearing = post.bed.hearing(trial);
  Result result = hearing.assess(outcome);
  const bool repeat = probe.role == Probe::Role::repeat;
  if (result.status == Status::pass && (repeat || gets_a_fresh_worker(probe.step.index))) {
    post.bed.pool().set_patience(plan_.rules.patience);
    const Outcome& other = repeat ? previous : post.bed.run_fresh(trial);
    if (hearing.conventions().promises_repeatability(result.path)) {
      if (const auto finding = judge_repeat(trial.reference->problem(), other, outcome))
        hearing.add_finding(*finding, result);
    } else if (Result fresh = hearing.assess(other); fresh.status == Status::diverged) {
      result = std::move(fresh);
    }
  }
  Hit hit{backend, probe.step, {post.bed, probe.reference, std::move(result)}};
  if (hit.seen.symptom) hit.history = {post.log, outcome.earlier_calls};
  return hit;
}

void Scout::record(Hit hit, Harvest& harvest) {
  const Result& result = hit.seen.result;
  if (result.ran()) harvest.coverage[hit.backend].count(hit.seen);
  for (Requirement& requirement : harvest.requirements)
    requirement.observe(result, posts_[hit.backend].bed.backend().usual_call());
  if (result.status == Status::diverged || result.status == Status::known) {
    harvest.hits.push_back(std::move(hit));
  } else {
    harvest.summary.count(result);
  }
}

}  // namespace ctc
