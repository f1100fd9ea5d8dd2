#include "generate/edits.h"

#include <cmath>
#include <utility>

#include "case/recipe.h"

namespace ctc {
namespace {

// Replaces `range` in each frame with `count` zeros. Ids past it follow their classes.
void splice_classes(Problem& problem, Range range, std::size_t count) {
  const Shape old = problem.shape;
  problem.shape.classes += count - range.size();
  std::vector<double> input;
  input.reserve(problem.shape.size());
  for (std::size_t row = 0; row < old.frames * old.batch; ++row) {
    const double* frame = problem.input.data() + row * old.classes;
    input.insert(input.end(), frame, frame + range.first);
    input.insert(input.end(), count, 0);
    input.insert(input.end(), frame + range.end, frame + old.classes);
  }
  problem.input = std::move(input);
  const auto renumber = [&](std::int64_t& id) {
    // An id that is far out of range, such as INT32_MAX, is left alone so that it cannot overflow.
    if (std::cmp_less(id, range.end) || std::cmp_greater(id, old.classes)) return;
    id += static_cast<std::int64_t>(count - range.size());
  };
  renumber(problem.blank);
  for (Label& label : problem.labels) std::ranges::for_each(label, renumber);
}

}  // namespace

void erase_samples(Problem& problem, Range range) {
  std::vector<std::size_t> kept;
  for (std::size_t n = 0; n < problem.shape.batch; ++n) {
    if (!range.contains(n)) kept.push_back(n);
  }
  problem = select_samples(problem, kept);
}

void erase_frames(Problem& problem, Range range) {
  erase_range(problem.input,
              {problem.shape.offset(range.first, 0), problem.shape.offset(range.end, 0)});
  for (std::size_t n = 0; n < problem.shape.batch; ++n) {
    const std::size_t lost =
        std::clamp(problem.real_frames(n), range.first, range.end) - range.first;
    problem.input_lengths[n] -= static_cast<std::int64_t>(lost);
  }
  problem.shape.frames -= range.size();
}

void cut_labels_to_frames(Problem& problem) {
  for (std::size_t n = 0; n < problem.shape.batch; ++n)
    problem.labels[n].resize(std::min(problem.labels[n].size(), problem.real_frames(n)));
}

bool erase_classes(Problem& problem, Range range) {
  const auto inside = [&](std::int64_t id) { return range.contains(static_cast<std::size_t>(id)); };
  const auto uses_one = [&](const Label& label) { return std::ranges::any_of(label, inside); };
  if (inside(problem.blank) || std::ranges::any_of(problem.labels, uses_one)) return false;
  splice_classes(problem, range, 0);
  return true;
}

void append_frames(Problem& problem, std::size_t count, bool as_padding) {
  const auto frames = static_cast<std::int64_t>(problem.shape.frames);
  for (std::int64_t& length : problem.input_lengths) {
    if (length > frames || (length == frames && !as_padding))
      length += static_cast<std::int64_t>(count);
  }
  problem.shape.frames += count;
  problem.input.resize(problem.shape.size());
}

void append_classes(Problem& problem, std::size_t count) {
  splice_classes(problem, {problem.shape.classes, problem.shape.classes}, count);
}

void cycle_label(Problem& problem, std::size_t sample, std::size_t period) {
  if (problem.shape.classes <= period) append_classes(problem, period + 1 - problem.shape.classes);
  Label& label = problem.labels[sample];
  for (std::size_t i = 0; i < label.size(); ++i) label[i] = nonblank(problem, i % period);
}

void scale_inputs(Problem& problem, double factor) {
  for (double& value : problem.input) {
    if (std::isfinite(value)) value *= factor;
  }
}

bool replace_non_finite(Problem& problem, double value) {
  const auto is_non_finite = [](double x) { return !std::isfinite(x); };
  if (std::ranges::none_of(problem.input, is_non_finite)) return false;
  std::ranges::replace_if(problem.input, is_non_finite, value);
  return true;
}

void add_noise(Problem& problem, std::uint64_t seed, double scale) {
  for (std::size_t i = 0; i < problem.input.size(); ++i)
    problem.input[i] += recipe_normal(seed, i) * scale;
}

void add_to_label_width(CallFields& fields, std::int64_t change) {
  if (!fields.contains("label_width")) return;
  auto& width = std::get<std::int64_t>(fields["label_width"]);
  width = std::max<std::int64_t>(0, width + change);
}

void replace_with_plain_sample(Problem& problem, std::size_t frames, const Label& label,
                               double gap) {
  problem.shape = {frames, 1, 3};
  problem.input.assign(problem.shape.size(), 0);
  for (std::size_t t = 0; t < frames; ++t) problem.frame(t, 0)[1] = gap;
  problem.labels = {label};
  problem.input_lengths = {static_cast<std::int64_t>(frames)};
  problem.blank = 0;
  if (!problem.grad_output.empty()) problem.grad_output.resize(1);
}

std::set<std::int64_t> used_classes(const Problem& problem) {
  std::set<std::int64_t> used{problem.blank};
  for (const Label& label : problem.labels) used.insert(label.begin(), label.end());
  std::erase_if(used, [&](std::int64_t id) { return !problem.has_class(id); });
  return used;
}

}  // namespace ctc
