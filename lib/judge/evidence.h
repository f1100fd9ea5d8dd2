#pragma once

#include <string>
#include <vector>

#include "case/case.h"
#include "judge/result.h"

namespace ctc {

// In a finding's own folder.
inline constexpr const char* kFindingCaseFile = "case.json";

// A call that differs from the failing one in one respect.
struct Neighbour {
  std::string change;  // "with dtype=float64"
  bool works = false;
};

// What experiments have shown of one fault, and a bug report can tell.
struct Evidence {
  Case the_case;  // Shrunk, and with one call.
  BackendStatus backend;
  Result result;  // With one finding, and its discovery.
  Finding cause;  // What a script can see; for `inconsistent`, what the last call then gets wrong.
  std::vector<Neighbour> neighbours;
};

}  // namespace ctc
