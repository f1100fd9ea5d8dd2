#include "case/problem.h"

#include <algorithm>

#include "base/platform.h"

namespace ctc {

std::size_t Problem::real_frames(std::size_t sample) const {
  return std::clamp<std::int64_t>(input_lengths[sample], 0,
                                  static_cast<std::int64_t>(shape.frames));
}

std::size_t Problem::longest_label() const {
  std::size_t longest = 0;
  for (const Label& label : labels) longest = std::max(longest, label.size());
  return longest;
}

double Problem::weight(std::size_t sample) const {
  if (reduction != Reduction::mean) return 1;
  return 1 / static_cast<double>(std::max<std::size_t>(labels[sample].size(), 1) * shape.batch);
}

std::size_t count_repeats(const Label& label) {
  std::size_t repeats = 0;
  for (std::size_t i = 1; i < label.size(); ++i) repeats += label[i] == label[i - 1] ? 1 : 0;
  return repeats;
}

bool has_softmax(std::span<const double> frame) {
  return std::ranges::all_of(frame, [](double value) { return value < kInfinity; }) &&
         std::ranges::any_of(frame, [](double value) { return value > -kInfinity; });
}

bool has_mask(std::span<const double> frame) {
  return std::ranges::find(frame, -kInfinity) != frame.end();
}

Problem select_samples(const Problem& problem, std::span<const std::size_t> samples) {
  Problem part{.kind = problem.kind,
               .shape = {problem.shape.frames, samples.size(), problem.shape.classes},
               .layout = problem.layout,
               .blank = problem.blank,
               .reduction = problem.reduction,
               .zero_infinity = problem.zero_infinity};
  reserve_large(part.input, part.shape.size());
  for (std::size_t t = 0; t < problem.shape.frames; ++t) {
    for (const std::size_t n : samples) {
      const auto frame = problem.frame(t, n);
      part.input.insert(part.input.end(), frame.begin(), frame.end());
    }
  }
  const bool reduced = problem.reduction != Reduction::none;
  if (reduced) part.grad_output = problem.grad_output;
  for (const std::size_t n : samples) {
    part.labels.push_back(problem.labels[n]);
    part.input_lengths.push_back(problem.input_lengths[n]);
    if (!reduced && !problem.grad_output.empty())
      part.grad_output.push_back(problem.grad_output[n]);
  }
  return part;
}

void swap_classes(Problem& problem, std::int64_t first, std::int64_t second) {
  for (std::size_t start = 0; start < problem.input.size(); start += problem.shape.classes) {
    std::swap(problem.input[start + first], problem.input[start + second]);
  }
  const auto rename = [&](std::int64_t& id) {
    if (id == first || id == second) id = first + second - id;
  };
  rename(problem.blank);
  for (Label& label : problem.labels) std::ranges::for_each(label, rename);
}

std::vector<double> swap_leading_axes(std::span<const double> values, const Shape& from) {
  const Shape to{from.batch, from.frames, from.classes};
  std::vector<double> swapped(values.size());
  for (std::size_t i = 0; i < from.frames; ++i) {
    for (std::size_t j = 0; j < from.batch; ++j) {
      std::copy_n(values.data() + from.offset(i, j), from.classes,
                  swapped.data() + to.offset(j, i));
    }
  }
  return swapped;
}

}  // namespace ctc
