#pragma once

#include "base/json.h"
#include "report/bug_groups.h"
#include "report/verdict.h"

namespace ctc {

// One backend in two reports. Either is null if only the other report has it.
struct BackendPair {
  const BackendStatus* before;
  const BackendStatus* after;
};

// What became of each bug from one report to a later one. It points into both.
struct Diff {
  std::vector<BackendPair> backends;
  std::vector<BugGroup> added;
  std::vector<BugGroup> fixed;
  std::vector<BugGroup> unchanged;
  std::vector<BugGroup> untested;  // It did not show again, but had too little chance to.
  ReportVerdict verdict = ReportVerdict::passed;
};

// Backends are paired by name, then by name less any version or folder, and last if one is left on
// each side.
[[nodiscard]] Diff compare_reports(const Report& before, const Report& after);

[[nodiscard]] Json diff_json(const Diff& diff);
[[nodiscard]] std::string diff_text(const Diff& diff);
[[nodiscard]] std::string diff_verdict(const Diff& diff);

}  // namespace ctc
