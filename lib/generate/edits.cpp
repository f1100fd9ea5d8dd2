#include "generate/edits.h"

#include <algorithm>
#include <numeric>
#include <utility>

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
  const auto at = [&](std::size_t t) {
    return problem.input.begin() + static_cast<std::ptrdiff_t>(problem.shape.offset(t, 0));
  };
  problem.input.erase(at(range.first), at(range.end));
  for (std::size_t n = 0; n < problem.shape.batch; ++n) {
    const std::size_t lost =
        std::clamp(problem.real_frames(n), range.first, range.end) - range.first;
    problem.input_lengths[n] -= static_cast<std::int64_t>(lost);
  }
  problem.shape.frames -= range.size();
}

void erase_labels(Problem& problem, Range range) {
  for (Label& label : problem.labels) {
    const auto at = [&](std::size_t i) {
      return label.begin() + static_cast<std::ptrdiff_t>(std::min(i, label.size()));
    };
    label.erase(at(range.first), at(range.end));
  }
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

void append_copy_of_sample(Problem& problem, std::size_t sample) {
  std::vector<std::size_t> samples(problem.shape.batch);
  std::iota(samples.begin(), samples.end(), 0);
  samples.push_back(sample);
  problem = select_samples(problem, samples);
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

}  // namespace ctc
