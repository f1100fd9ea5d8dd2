#pragma once

#include <cstddef>

#include "case/problem.h"

// Changes to a problem in CTC's own terms, which the mutators, the shrinker and the trigger
// search share. Each keeps the arrays consistent, and an invalid value invalid.

namespace ctc {

// The positions from `first` up to `end`.
struct Range {
  std::size_t first;
  std::size_t end;

  [[nodiscard]] std::size_t size() const { return end - first; }
  [[nodiscard]] bool contains(std::size_t at) const { return at >= first && at < end; }
};

void erase_samples(Problem& problem, Range range);
void erase_frames(Problem& problem, Range range);
void erase_labels(Problem& problem, Range range);  // From each sample that has them.
void cut_labels_to_frames(Problem& problem);       // So that none is longer than its input.

// Later classes move down. False, with nothing changed, if the blank or a label is among them.
bool erase_classes(Problem& problem, Range range);

// New inputs are 0. New frames are real for the samples that had no padding, unless `as_padding`.
void append_frames(Problem& problem, std::size_t count, bool as_padding = false);
void append_classes(Problem& problem, std::size_t count);
void append_copy_of_sample(Problem& problem, std::size_t sample);

// Keeps the options, for one sample of three classes whose blank, 0, lies `gap` below class 1.
void replace_with_plain_sample(Problem& problem, std::size_t frames, const Label& label,
                               double gap);

// The class that is `rank`th, from 0, among those that are not the blank.
[[nodiscard]] inline std::int64_t nonblank(const Problem& problem, std::size_t rank) {
  const auto id = static_cast<std::int64_t>(rank);
  return id < problem.blank || problem.blank < 0 ? id : id + 1;
}

}  // namespace ctc
