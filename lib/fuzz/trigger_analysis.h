#pragma once

#include <string>
#include <vector>

#include "fuzz/search.h"

namespace ctc {

struct Analysis {
  Trigger trigger;
  std::vector<std::string> unneeded;  // What was changed, with the fault still there.
};

// Finds what a shrunk case's fault needs. What shrinking could not remove is needed. But a small
// case also has traits by accident, such as one sample, no padding or a repeat, so each of those
// is flipped once: that is how "only at batch size 1" becomes "only when no frame is padded".
[[nodiscard]] Analysis analyse(Lab& lab, const Lab::Conditions& conditions, const Search& shrunk,
                               const CallFields& pinned);

// The conditions that tell one fault from another. Small sizes are left out, since they depend on
// where shrinking happened to stop.
[[nodiscard]] Trigger defining_part(const Trigger& trigger);

// "needs blank ≠ 0 and L ≥ 1; not dtype or batch size"
[[nodiscard]] std::string trigger_sentence(const Analysis& analysis, std::size_t earlier_calls);

}  // namespace ctc
