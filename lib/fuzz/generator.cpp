#include "fuzz/generator.h"

#include <algorithm>

#include "case/input_kinds.h"
#include "case/validity.h"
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

Specimen Generator::generate(std::uint64_t index) const {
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

}  // namespace ctc
