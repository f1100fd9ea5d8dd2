#include "fuzz/gather_evidence.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "case/validity.h"
#include "fuzz/edits.h"
#include "worker/signals.h"

namespace ctc {
namespace {

struct Variation {
  std::string change;
  std::function<void(Specimen&)> apply;
};

template <class Change>
Variation of_problem(std::string words, Change change) {
  return {std::move(words), [change](Specimen& specimen) { change(specimen.problem); }};
}

void vary_fields(const Fault& fault, const BackendInfo& info, const CallFields& pinned,
                 std::vector<Variation>& all) {
  std::map<std::string, std::vector<FieldValue>> offered = info.conventions.offered;
  for (const auto& [name, value] : fault.sequence.back().fields) {
    if (!name.ends_with("device")) continue;
    offered[name].assign(info.devices.begin(), info.devices.end());
  }
  for (auto& [name, values] : offered) {
    if (pinned.contains(name) || name == "requires_grad") continue;
    const FieldValue usual = field_value(info.conventions.usual_call, name).value();
    if (std::ranges::count(values, usual) == 0) values.push_back(usual);
    for (const FieldValue& value : values) {
      // Nothing has a value on meta, so a call there could hardly fail in the same way.
      if (value == field_value(fault.seen.call, name) || value == FieldValue("meta")) continue;
      all.push_back(
          {fmt::format("with {}={}", name, to_text(value)),
           [field = name, value](Specimen& specimen) { specimen.fields[field] = value; }});
    }
  }
}

void vary_options(const Problem& problem, std::vector<Variation>& all) {
  const auto last = static_cast<std::int64_t>(problem.shape.classes) - 1;
  if (const std::int64_t other = problem.blank == 0 ? last : 0; other != problem.blank) {
    all.push_back(of_problem(fmt::format("with class {} as the blank", other),
                             [other](Problem& p) { swap_classes(p, p.blank, other); }));
  }
  if (problem.zero_infinity)
    all.push_back(of_problem("without zero_infinity", [](Problem& p) { p.zero_infinity = false; }));
  if (problem.reduction != Reduction::none) {
    all.push_back(of_problem("with no reduction", [](Problem& p) {
      p.reduction = Reduction::none;
      p.grad_output.clear();
    }));
  }
  if (!problem.grad_output.empty())
    all.push_back(
        of_problem("with an upstream gradient of 1", [](Problem& p) { p.grad_output.clear(); }));
}

void vary_input(const Problem& problem, std::vector<Variation>& all) {
  const auto transformed = [](double (*change)(double)) {
    return [change](Problem& p) { std::ranges::transform(p.input, p.input.begin(), change); };
  };
  if (problem.kind != InputKind::logits)
    all.push_back(of_problem("with the input taken as logits, through a log-softmax",
                             [](Problem& p) { p.kind = InputKind::logits; }));
  if (!std::ranges::all_of(problem.input, [](double value) { return std::isfinite(value); }))
    all.push_back(of_problem("with -30 for each input that is not finite",
                             transformed([](double x) { return std::isfinite(x) ? x : -30; })));
  if (std::ranges::any_of(problem.input,
                          [](double x) { return std::isfinite(x) && std::abs(x) > 7; }))
    all.push_back(
        of_problem("with each input halved", transformed([](double x) { return x / 2; })));
}

void vary_sizes(const Problem& problem, std::size_t n, std::vector<Variation>& all) {
  const auto [frames, batch, classes] = problem.shape;
  if (batch > 1) {
    const std::size_t other = n + 1 == batch ? batch - 2 : batch - 1;
    all.push_back(of_problem(fmt::format("without sample {}", other), [other](Problem& p) {
      erase_samples(p, {other, other + 1});
    }));
  }
  if (problem.real_frames(n) == frames) {
    all.push_back(of_problem("with one more frame", [](Problem& p) { append_frames(p, 1); }));
    all.push_back(
        of_problem("with a frame of padding", [](Problem& p) { append_frames(p, 1, true); }));
  } else {
    all.push_back(of_problem("with no padded frames", [](Problem& p) {
      std::ranges::fill(p.input_lengths, p.shape.frames);
    }));
  }
  if (frames > 1)
    all.push_back(of_problem("with one frame fewer", [](Problem& p) {
      erase_frames(p, {p.shape.frames - 1, p.shape.frames});
    }));
  all.push_back(of_problem("with one more class", [](Problem& p) { append_classes(p, 1); }));
  if (Problem narrower = problem; classes > 2 && erase_classes(narrower, {classes - 1, classes}))
    all.push_back(of_problem("with one class fewer", [narrower](Problem& p) { p = narrower; }));
}

void vary_label(const Problem& problem, std::size_t n, std::vector<Variation>& all) {
  const Label& label = problem.labels[n];
  if (label.empty()) {
    all.push_back(of_problem("with one label in place of none", [n](Problem& p) {
      if (p.shape.classes == 1) append_classes(p, 1);
      p.labels[n].push_back(nonblank(p, 0));
    }));
  } else {
    all.push_back(of_problem("with one label fewer", [n](Problem& p) { p.labels[n].pop_back(); }));
  }
  if (count_repeats(label) > 0) {
    all.push_back(of_problem("with no label repeated", [n](Problem& p) {
      if (p.shape.classes < 3) append_classes(p, 1);
      for (std::size_t i = 0; i < p.labels[n].size(); ++i) p.labels[n][i] = nonblank(p, i % 2);
    }));
  }
}

std::vector<Neighbour> try_neighbours(Lab& lab, const Fault& fault, const CallFields& pinned) {
  const Symptom& symptom = *fault.seen.symptom;
  const bool repeated = symptom.family == Symptom::Family::repeat;
  const Lab::Conditions conditions{.fresh = repeated,
                                   .repeated = repeated,
                                   .hurried = symptom.family == Symptom::Family::timeout};
  const Specimen& failing = fault.sequence.back();
  if (fault.sequence.size() > 1) {
    const bool works = lab.observe({failing}, {}).result.status == Status::pass;
    return {{"without the " + counted(fault.sequence.size() - 1, "earlier call"), works}};
  }
  std::vector<Variation> variations;
  vary_fields(fault, lab.testbed().backend().info.value(), pinned, variations);
  if (!symptom.invalid_call && failing.problem.shape.size() > 0) {
    const std::size_t sample = fault.seen.sample.value_or(0);
    vary_options(failing.problem, variations);
    vary_input(failing.problem, variations);
    vary_sizes(failing.problem, sample, variations);
    vary_label(failing.problem, sample, variations);
  }
  std::vector<Neighbour> neighbours;
  for (const Variation& variation : variations) {
    if (pending_signal() != 0) break;
    Specimen specimen = failing;
    variation.apply(specimen);
    if (!symptom.invalid_call &&
        !find_violations(specimen.problem, lab.testbed().resolve(specimen.fields)).empty())
      continue;
    const Observation seen = lab.observe({specimen}, conditions);
    const bool same_fault = seen.symptom && symptom.explains(*seen.symptom);
    // A call that was rightly rejected, or that has another fault, says nothing of this one.
    const bool works =
        seen.result.status == Status::pass && (symptom.invalid_call || seen.result.reason.empty());
    if (same_fault || works) neighbours.push_back({variation.change, works});
  }
  return neighbours;
}

// What the last call gets wrong after the earlier ones, before it is compared with a fresh worker.
std::optional<Finding> finding_after_history(Lab& lab, const Sequence& sequence) {
  Testbed& bed = lab.testbed();
  const auto [references, earlier, last] = Experiment(bed, sequence);
  const Result result = bed.assess(last, bed.run_fresh(last, earlier));
  if (result.status != Status::diverged) return std::nullopt;
  return bed.policy().first_failure(result);
}

}  // namespace

Evidence gather_evidence(Lab& lab, const Fault& fault, Result result, const CallFields& pinned) {
  Evidence evidence{.the_case = fault.as_case(result.case_name),
                    .backend = lab.testbed().backend(),
                    .cause = result.verdict.findings.front()};
  evidence.result = std::move(result);
  if (!fault.reproduced) return evidence;
  if (evidence.cause.kind == Kind::inconsistent)
    evidence.cause = finding_after_history(lab, fault.sequence).value_or(evidence.cause);
  evidence.neighbours = try_neighbours(lab, fault, pinned);
  return evidence;
}

}  // namespace ctc
