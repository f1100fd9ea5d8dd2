#pragma once

#include <functional>
#include <optional>

#include "judge/test_call.h"

namespace ctc {

// What a failure says of where to shrink.
struct Culprit {
  std::optional<std::size_t> sample;
  double loss = 0;          // That sample's right loss, if it was a value that was wrong.
  std::size_t samples = 1;  // How many were wrong in the same way.
};

// Nothing if the sequence does not show the bug.
using StillFails = std::function<std::optional<Culprit>(const Sequence&)>;

// The simplest sequence that it finds to fail, which is the last for which `still_fails` held.
// Small named passes run until none helps: they drop earlier calls, samples, frames, labels and
// classes, reset call fields and options, and round logits toward 0. `pinned` fields stay.
[[nodiscard]] Sequence shrink(
    Sequence failing, const Culprit& culprit, const StillFails& still_fails,
    const CallFields& pinned = {}, const std::function<bool()>& must_stop = [] { return false; });

}  // namespace ctc
