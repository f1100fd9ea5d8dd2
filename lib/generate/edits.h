#pragma once

#include <algorithm>
#include <set>

#include "case/call_fields.h"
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

// Erases as much of the range as `values` has.
template <class Value>
void erase_range(std::vector<Value>& values, Range range) {
  values.erase(values.begin() + std::min(range.first, values.size()),
               values.begin() + std::min(range.end, values.size()));
}

void erase_samples(Problem& problem, Range range);
void erase_frames(Problem& problem, Range range);
void cut_labels_to_frames(Problem& problem);  // So that none is longer than its input.

// Later classes move down. False, with nothing changed, if the blank or a label is among them.
bool erase_classes(Problem& problem, Range range);

// New inputs are 0. New frames are real for the samples that had no padding, unless `as_padding`.
void append_frames(Problem& problem, std::size_t count, bool as_padding = false);
void append_classes(Problem& problem, std::size_t count);

// Fills the sample's label with the first `period` classes in turn, and adds any that are lacking.
void cycle_label(Problem& problem, std::size_t sample, std::size_t period);

void scale_inputs(Problem& problem, double factor);       // The finite ones.
bool replace_non_finite(Problem& problem, double value);  // False if there were none.
void add_noise(Problem& problem, std::uint64_t seed, double scale);

// Moves a stated label_width, so that rows keep their padding when labels grow or shrink.
void add_to_label_width(CallFields& fields, std::int64_t change);

// Keeps the options, for one sample of three classes whose blank, 0, lies `gap` below class 1.
void replace_with_plain_sample(Problem& problem, std::size_t frames, const Label& label,
                               double gap);

// The blank and the labels' ids, as far as they are in range.
[[nodiscard]] std::set<std::int64_t> used_classes(const Problem& problem);

// The class that is `rank`th, from 0, among those that are not the blank.
[[nodiscard]] inline std::int64_t nonblank(const Problem& problem, std::size_t rank) {
  const auto id = static_cast<std::int64_t>(rank);
  return id < problem.blank || problem.blank < 0 ? id : id + 1;
}

}  // namespace ctc
