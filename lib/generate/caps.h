#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "case/problem.h"
#include "contract/backend_info.h"
#include "generate/profile.h"

// How large a generated case may be.

namespace ctc {

// The last three are T·N, T·N·C and T·N·(C + 2L + 1). thin_frames bounds no other case: it is the
// T·N that one thin case may have, in place of total_frames.
enum class Measure {
  frames,
  batch,
  classes,
  label_length,
  thin_frames,
  total_frames,
  elements,
  cells
};
constexpr auto enum_names(Measure /*tag*/) {
  return std::array{"frames",      "batch",        "classes",  "label_length",
                    "thin_frames", "total_frames", "elements", "cells"};
}

struct Extent {
  Shape shape;
  std::size_t label_length = 0;  // Of the longest.

  [[nodiscard]] std::size_t measure(Measure what) const;
};

[[nodiscard]] inline Extent extent_of(const Problem& problem) {
  return {problem.shape, problem.longest_label()};
}

// The most of each measure. One that is absent is free.
using Caps = std::map<Measure, std::size_t>;

[[nodiscard]] Caps caps_of(Profile profile);

// From what a backend declares. Names that are no measure are left out.
[[nodiscard]] Caps caps_named(const std::map<std::string, std::int64_t>& limits);

// Reads a flag's "MEASURE=N", where N may be written as 3e9.
[[nodiscard]] std::pair<Measure, std::size_t> parse_cap(std::string_view assignment);

[[nodiscard]] std::string to_text(const Caps& caps);  // "total_frames=512 cells=65536"

[[nodiscard]] Caps tighter_of(Caps caps, const Caps& more);

[[nodiscard]] bool allows(const Caps& caps, const Extent& extent);

[[nodiscard]] bool is_slow(const Call& call, const Pace& pace);

// The operations of a backend that treats padded labels with full matrices: the transitions, the
// one-hot classes, and a copy of its whole table for each frame.
[[nodiscard]] std::size_t dense_work(const Problem& problem, const Call& call);

// An axis that is too long ends at its cap, where faults are likely. For a product, the longest
// axis gives way. The label shrinks with the frames.
[[nodiscard]] Extent cut_to(const Caps& caps, Extent extent);

}  // namespace ctc
