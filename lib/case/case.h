#pragma once

#include <optional>
#include <string>
#include <vector>

#include "case/call_fields.h"
#include "case/problem.h"

namespace ctc {

inline constexpr const char* kCaseFormat = "ctc-conform/case";
inline constexpr int kCaseVersion = 1;

// What the case's author says of it. Values are checked against the reference, never a backend.
struct Expectation {
  std::optional<std::vector<double>> loss;
  std::optional<std::vector<double>> gradient;  // [frames][batch][classes]
  double tolerance = 1e-6;
  bool invalid = false;  // Backends should reject it.
};

// Where in a training run the case was saved, as far as its context says.
struct Capture {
  std::optional<std::int64_t> step;
  std::optional<std::int64_t> rank;
  std::optional<std::int64_t> call;  // Counted by its process.
  std::string reason;                // Why it was saved: "non-finite-loss".
  std::string error;                 // What the call raised.
};

struct Case {
  std::string name;
  std::string file;  // Empty for a case that was never on disk.
  std::string description;
  std::string source;
  std::string license;
  std::vector<std::string> sample_ids;  // The user's name for each sample, or none.
  Problem problem;
  std::vector<CallFields> calls = std::vector<CallFields>(1);
  Expectation expect;
  std::vector<Case> preceded_by;  // In running order, and with no predecessors of their own.
  std::string framework;  // The one that it came from, if its context or its names say: "torch".
  Capture capture;
};

}  // namespace ctc
