#pragma once

#include "findings/bug.h"

namespace ctc {

enum class Check {
  values,              // Of the loss, or of one frame's gradient.
  returns,             // It raises nothing.
  survives,            // It neither crashes nor hangs.
  keeps_memory,        // It leaves its inputs and their surroundings alone.
  spares_device,       // It causes no memory fault on the device.
  obeys_cuda,          // Its source has no fault of the kinds that the emulator finds.
  rejects,             // The call is invalid.
  explains_placement,  // If it raises, the error is about placement.
  placement,           // The output's dtype, device and shape.
  repeats
};
constexpr auto enum_names(Check /*tag*/) {
  return std::array{"values",     "returns", "survives",           "keeps_memory", "spares_device",
                    "obeys_cuda", "rejects", "explains_placement", "placement",    "repeats"};
}

// What a right backend would have done with the failing call, in terms that a script can check.
struct ExpectedBehaviour {
  Check check = Check::values;
  Problem problem;  // As the backend received it.
  Call call;
  Phase phase = Phase::forward;

  // For `values`. In a gradient, they start at `where` and run along the classes.
  Location where;
  std::vector<double> right;
  double bound = 0;
  bool or_more = false;      // Any larger value is right too.
  bool is_declared = false;  // `right` rests on the backend's stand-in for an infinite loss.
};

// The device's own words for the memory fault that `finding` quotes, such as "illegal memory
// access". Empty for any other finding.
[[nodiscard]] std::string device_fault_in(const Finding& finding);

[[nodiscard]] ExpectedBehaviour expected_behaviour(const Bug& bug);

// Why the expected behaviour is right, in Markdown: for a tiny case, with every alignment written
// out; for any other, with the value that MPFR gives and the bound on rounding.
[[nodiscard]] std::string argument_for(const Bug& bug, const ExpectedBehaviour& expected);

}  // namespace ctc
