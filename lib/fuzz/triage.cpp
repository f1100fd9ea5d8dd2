#include "fuzz/triage.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/files.h"
#include "case/case_writer.h"
#include "fuzz/gather_evidence.h"
#include "fuzz/kinship.h"
#include "worker/signals.h"

namespace ctc {
namespace {

// A fault with no sharp trigger would otherwise be shrunk again and again.
constexpr std::size_t kMostInvestigations = 60;

constexpr std::size_t kTriesToReproduce = 3;

// How long past the campaign's end a shrink may go on.
constexpr std::chrono::seconds kGrace{5};

// Whether `special` is a special case of `general`, whose trigger then covers it.
bool absorb(Fault& general, const Fault& special) {
  return general.seen.symptom->explains(*special.seen.symptom) &&
         stretch_over(general.analysis.trigger, special.analysis.trigger,
                      [&](const Trigger& trigger) { return meets(special.seen.scene(), trigger); });
}

}  // namespace

Triage::Ruling Triage::handle(Hit hit, Seconds elapsed) {
  const Discovery discovery{.first_case = hit.step.index, .seconds = elapsed.count()};
  if (!hit.seen.symptom) {
    count_understood(hit.seen.result, discovery);
    return {std::move(hit.seen.result)};
  }
  if (Entry* cause = find_cause(hit.seen)) {
    ++cause->discovery.count;
    return {std::move(hit.seen.result)};
  }

  const Symptom::Family family = hit.seen.symptom->family;
  const bool timed_out = family == Symptom::Family::timeout;
  Observation alone = lab().observe(
      {specimen(hit.step)},
      {.repeated = family == Symptom::Family::repeat, .hurried = timed_out && !hit.hurried});
  if (alone.symptom) {
    std::optional<Result> news = handle_reproducible(hit, alone, discovery);
    return {std::move(hit.seen.result), std::move(news)};
  }
  if (!(timed_out && hit.hurried)) {
    // As `run` would put it, so that a known entry can match.
    const Finding& cause = plan_.rules.policy.first_failure(hit.seen.result);
    const Trial trial{alone.reference.get(), alone.result.fields};
    lab().testbed().hearing(trial).add_finding(
        {Kind::inconsistent, cause.phase, cause.message, cause.where}, alone.result);
  }
  if (alone.result.status != Status::diverged) {
    count_understood(alone.result, discovery);
    return {std::move(alone.result)};
  }
  std::optional<Result> news = handle_history(hit, discovery);
  return {std::move(hit.seen.result), std::move(news)};
}

std::vector<Result> Triage::results() const {
  std::vector<Result> all;
  for (const Entry& entry : entries_) all.push_back(result_of(entry));
  for (const auto& [key, result] : understood_) all.push_back(result);
  return all;
}

Lab& Triage::lab() {
  if (!lab_) lab_.emplace(spec_, plan_.rules);
  if (const BackendStatus& status = lab_->testbed().backend(); !status.info) {
    throw std::runtime_error(status.name + " has stopped starting: " + status.problem);
  }
  return *lab_;
}

Specimen Triage::specimen(Step step) {
  return specimen_for(generator_.generate(step.index), step, *lab().testbed().backend().info,
                      plan_.pinned);
}

Triage::Entry* Triage::find_cause(const Observation& seen) {
  const bool no_more_shrinking = investigations_ >= kMostInvestigations || deadline_.has_passed();
  for (const bool by_symptom_alone : {false, no_more_shrinking}) {
    for (Entry& entry : entries_) {
      if (entry.fault.needs_history()) continue;
      if (by_symptom_alone ? entry.fault.seen.symptom->explains(*seen.symptom)
                           : entry.fault.explains(seen))
        return &entry;
    }
  }
  return nullptr;
}

std::optional<Result> Triage::handle_reproducible(const Hit& hit, const Observation& seen,
                                                  Discovery discovery) {
  if (Entry* cause = find_cause(seen)) {
    ++cause->discovery.count;
    return std::nullopt;
  }
  // The hit lacks what every recorded fault needs. Shrinking must not hand it that, or a second
  // fault would slip into the first for ever.
  Inquiry apart = inquiry();
  apart.wanted = [&](const Observation& candidate) {
    return std::ranges::none_of(entries_, [&](const Entry& entry) {
      return !entry.fault.needs_history() && entry.fault.explains(candidate);
    });
  };
  ++investigations_;
  return add(investigate(lab(), {specimen(hit.step)}, seen, apart), *seen.symptom,
             std::move(discovery));
}

std::optional<Result> Triage::handle_history(const Hit& hit, Discovery discovery) {
  const Symptom& cause = *hit.seen.symptom;
  // One failure to reproduce may be bad luck, and should not stop further tries.
  const auto recorded = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.fault.needs_history() && are_alike(entry.first_symptom, cause) &&
           (entry.fault.reproduced || entry.discovery.count >= kTriesToReproduce);
  });
  if (recorded != entries_.end()) {
    ++recorded->discovery.count;
    return std::nullopt;
  }
  // The latest calls first, since most such faults need only those.
  for (std::size_t count = 1; hit.history.length > 0 && pending_signal() == 0; count *= 4) {
    count = std::min(count, hit.history.length);
    Sequence sequence;
    for (std::size_t i = hit.history.length - count; i < hit.history.length; ++i)
      sequence.push_back(specimen(hit.history.steps->at(i)));
    sequence.push_back(specimen(hit.step));
    if (const Observation seen = lab().observe(sequence, {}); seen.symptom) {
      return add(investigate(lab(), sequence, seen, inquiry()), cause, std::move(discovery));
    }
    if (count == hit.history.length) break;
  }
  return add(unreproduced_fault(lab(), {specimen(hit.step)}, hit.seen), cause,
             std::move(discovery));
}

std::optional<Result> Triage::add(Fault fault, const Symptom& first_symptom, Discovery discovery) {
  const auto find_signature = [&] {
    return std::ranges::find(entries_, fault.signature,
                             [](const Entry& entry) { return entry.fault.signature; });
  };
  // Two faults may differ only in what a signature leaves out, such as an error's text.
  auto twin = find_signature();
  for (; twin != entries_.end() && !are_alike(twin->first_symptom, first_symptom);
       twin = find_signature())
    fault.signature += "+";
  if (twin != entries_.end()) {
    widen(twin->fault.analysis.trigger, fault.analysis.trigger);
    ++twin->discovery.count;
    return std::nullopt;
  }
  // Had this fault come first, it would have explained those, which are special cases of it.
  entries_.remove_if([&](const Entry& entry) {
    if (fault.needs_history() || entry.fault.needs_history() || !absorb(fault, entry.fault))
      return false;
    discovery.count += entry.discovery.count;
    discovery.accounts_for.push_back(entry.name);
    discovery.first_case = std::min(discovery.first_case, entry.discovery.first_case);
    discovery.seconds = std::min(discovery.seconds, entry.discovery.seconds);
    return true;
  });
  const std::string name = fault.name(plan_.rules.policy);
  const std::filesystem::path file = plan_.folder / name / kFindingCaseFile;
  make_folder(file.parent_path());
  write_case(fault.as_case(name), file);
  const Entry& entry = entries_.emplace_back(
      Entry{std::move(fault), first_symptom, std::move(discovery), name, file});
  if (on_evidence_)
    on_evidence_(gather_evidence(lab(), entry.fault, result_of(entry), plan_.pinned));
  return result_of(entry);
}

Inquiry Triage::inquiry() const {
  return {.pinned = plan_.pinned, .limits = {.deadline = deadline_.extended(kGrace)}};
}

void Triage::count_understood(const Result& result, const Discovery& discovery) {
  std::set<std::string> counted_keys;
  for (const Finding& finding : result.verdict.findings) {
    const std::string& key = finding.known != nullptr ? finding.known->id : finding.signature;
    if (!finding.is_understood() || !counted_keys.insert(key).second) continue;
    if (const auto entry = understood_.find(key); entry != understood_.end()) {
      ++entry->second.discovery->count;
      continue;
    }
    Result& entry = understood_[key] = result;
    entry.case_name = fmt::format("case-{}", discovery.first_case);
    entry.discovery = discovery;
    entry.verdict.findings = {finding};
    if (finding.known == nullptr) continue;
    entry.discovery->trigger = finding.known->trigger;
    entry.discovery->sentence = trigger_sentence({finding.known->trigger}, 0);
  }
}

Result Triage::result_of(const Entry& entry) const {
  Result result = entry.fault.as_result(plan_.rules.policy, entry.name, entry.file);
  Discovery& discovery = *result.discovery;
  discovery.count = entry.discovery.count;
  discovery.first_case = entry.discovery.first_case;
  discovery.seconds = entry.discovery.seconds;
  discovery.accounts_for = entry.discovery.accounts_for;
  return result;
}

}  // namespace ctc
