#include "fuzz/generator.h"

#include <algorithm>

#include "case/input_kinds.h"
#include "case/validity.h"
#include "fuzz/edits.h"
#include "fuzz/gen.h"

namespace ctc {
namespace {

constexpr std::uint64_t kDenseUntil = 10'000;
constexpr std::uint64_t kDenseSpacing = 100;
constexpr std::uint64_t kSparseSpacing = 2000;
constexpr std::uint64_t kMostInvalidCases = 1000;

// Mutating a larger case would lose the boundary that it was built for, or cost too much.
constexpr std::size_t kMostCellsToMutate = 5000;
constexpr std::size_t kMostCellsFromSuite = 100'000;

constexpr std::uint64_t kCasesInASharedShape = 512;
constexpr std::size_t kMostCellsInASharedShape = 4000;
constexpr std::size_t kDenseWorkOfAFrame = 50'000;  // The interpreter's own share.
// Coprime with the number of ways to be invalid, so that each still has its turn.
constexpr std::uint64_t kSlowInvalidSpacing = 5;

std::uint64_t invalid_cases_before(std::uint64_t index) {
  return std::min(index, kDenseUntil) / kDenseSpacing +
         (std::max(index, kDenseUntil) - kDenseUntil) / kSparseSpacing;
}

bool suits(const Problem& problem, Profile profile) {
  const Shape& shape = problem.shape;
  return profile != Profile::tiny ||
         (shape.frames <= kTinyLimit.frames && shape.batch <= kTinyLimit.batch &&
          shape.classes <= kTinyLimit.classes);
}

Problem fresh_problem(Draw& draw, const Extent& extent, Profile profile) {
  Problem problem = draw_labels(draw, extent, profile);
  draw_input(draw, problem);
  draw_options(draw, problem);
  return problem;
}

// The operations of a backend that treats padded labels with full matrices: the transitions, the
// one-hot classes, and a copy of its whole table for each frame.
std::size_t dense_work(const Problem& problem, const Call& call) {
  const auto [frames, batch, classes] = problem.shape;
  const std::size_t states = call.padded_width(problem) + 1;
  return frames * (batch * states * (4 * states + classes + frames / 8) + kDenseWorkOfAFrame);
}

bool keeps_own_shape(const Generated& generated, const Call& call, const Pace& pace) {
  const auto has = [&](const auto& field) {
    return field_value(call, field.first) == field.second;
  };
  if (!std::ranges::all_of(pace.slow_calls, has)) return true;
  if (pace.most_dense_work > 0 && dense_work(generated.problem, call) > pace.most_dense_work)
    return false;
  if (is_invalid_index(generated.index))
    return invalid_cases_before(generated.index) % kSlowInvalidSpacing == 0;
  return generated.profile == Profile::large || generated.index % pace.own_shape_every == 0;
}

// All that a compiler takes as constant comes from the run's own draw, and the rest from the
// case's.
Specimen in_shared_shape(const Generated& generated, const Pace& pace) {
  const std::uint64_t run = generated.index / kCasesInASharedShape;
  Draw shared(~generated.seed, run);
  const Profile profile = generated.profile == Profile::tiny ? Profile::tiny : Profile::standard;
  Problem model;
  while (model.shape.size() == 0 || model.cells() > kMostCellsInASharedShape)
    model = draw_labels(shared, draw_extent(shared, profile, 0), profile);
  draw_options(shared, model);
  Specimen specimen{.fields = draw_call(shared, model)};
  specimen.fields.emplace("label_width", static_cast<std::int64_t>(model.longest_label()));
  specimen.fields["compile"] = true;
  for (const auto& [name, value] : pace.slow_calls) specimen.fields[name] = value;

  Draw own(generated.seed, ~generated.index);
  Problem& problem = specimen.problem;
  // The tiny profile alone never adds frames.
  problem = fresh_problem(own, {model.shape, model.longest_label()}, Profile::tiny);
  swap_classes(problem, problem.blank, model.blank);
  problem.reduction = model.reduction;
  problem.zero_infinity = model.zero_infinity;
  if (!problem.grad_output.empty())
    problem.grad_output.resize(problem.loss_count(), problem.grad_output.front());
  return specimen;
}

}  // namespace

Generator::Generator(std::uint64_t seed, Profile profile, const std::vector<Case>& suite)
    : seed_(seed), profile_(profile) {
  for (const Case& the_case : suite) {
    Problem problem = the_case.problem;
    if (!find_violations(problem).empty() || !suits(problem, profile) ||
        problem.cells() > kMostCellsFromSuite)
      continue;
    if (problem.kind == InputKind::probs) problem = as_written(std::move(problem), Dtype::float64);
    problem.layout = Layout::tnc;
    suite_.push_back(std::move(problem));
  }
}

Specimen Generator::draw_specimen(std::uint64_t index) const {
  Draw draw(seed_, index);
  Specimen specimen;
  if (is_invalid_index(index)) {
    const Shape shape{draw.between(2, kTinyLimit.frames), draw.between(1, kTinyLimit.batch),
                      draw.between(2, kTinyLimit.classes)};
    specimen.problem =
        fresh_problem(draw, {shape, draw.between(1, shape.frames / 2)}, Profile::tiny);
    specimen.fields = draw_call(draw, specimen.problem);
    invalidate(draw, invalid_cases_before(index), specimen);
    return specimen;
  }

  const Extent extent = draw_extent(draw, profile_, index);
  const bool from_suite = extent.shape.size() < 200 && draw.chance(3) && !suite_.empty();
  specimen.problem = from_suite ? suite_[draw.between(0, suite_.size() - 1)]
                                : fresh_problem(draw, extent, profile_);
  specimen.fields = draw_call(draw, specimen.problem);
  if (draw.chance(8)) aim_at_fast_path(draw, specimen);
  if (from_suite || (specimen.problem.cells() <= kMostCellsToMutate && draw.chance(20))) {
    Specimen mutant = specimen;
    for (std::size_t count = draw.between(1, 3); count > 0; --count) mutate(draw, mutant);
    if (suits(mutant.problem, profile_)) return mutant;
  }
  return specimen;
}

bool is_invalid_index(std::uint64_t index) {
  const std::uint64_t before = invalid_cases_before(index);
  return before < kMostInvalidCases && invalid_cases_before(index + 1) > before;
}

CallFields fit_to_backend(const CallFields& wishes, const BackendInfo& info,
                          const CallFields& pinned) {
  const auto is_accelerator = [](const std::string& device) {
    return device != "cpu" && device != "meta";
  };
  const auto accelerator = std::ranges::find_if(info.devices, is_accelerator);
  CallFields fields = pinned;
  for (auto [name, value] : wishes) {
    if (value == FieldValue(kAnyAccelerator) && accelerator != info.devices.end())
      value = *accelerator;
    if (info.offers(name, value)) fields.emplace(name, std::move(value));
  }
  // A tensor's usual device is the input's, whichever that is.
  const Call usual =
      resolve_call(fields.contains("device") ? CallFields{*fields.find("device")} : CallFields{},
                   info.conventions.usual_call);
  const bool padded = resolve_call(fields, usual).label_form == LabelForm::padded;
  std::erase_if(fields, [&](const auto& field) {
    const auto& [name, value] = field;
    if (pinned.contains(name)) return false;
    if (!padded && (name == "label_width" || name == "pad_value")) return true;
    return field_value(name == "device" ? info.conventions.usual_call : usual, name) == value;
  });
  return fields;
}

Specimen fit_case(Generated generated, const BackendInfo& info, const CallFields& pinned) {
  generated.fields = fit_to_backend(generated.fields, info, pinned);
  if (!info.pace ||
      keeps_own_shape(generated, resolve_call(generated.fields, info.conventions.usual_call),
                      *info.pace)) {
    return {std::move(generated.problem), std::move(generated.fields)};
  }
  Specimen specimen = in_shared_shape(generated, *info.pace);
  specimen.fields = fit_to_backend(specimen.fields, info, pinned);
  return specimen;
}

}  // namespace ctc
