#pragma once

#include "report/bug_groups.h"

// What `diff` asks about a bug in one report, given the same backend's part of another.

namespace ctc {

// One backend's part of a report.
struct BackendPart {
  const Report& report;
  const BackendStatus* backend;  // Null if the report has no such backend.
  std::vector<BugGroup> bugs;

  [[nodiscard]] std::string name() const { return backend == nullptr ? "" : backend->name; }
};

// Whether two findings of one call are wrong in the same way.
[[nodiscard]] bool have_same_form(const Finding& first, const Finding& second);

// Whether a campaign's bug is one that an earlier campaign had, and has grown no worse. It may show
// as no other kind, with no other form of error, and under no wider trigger.
[[nodiscard]] bool is_no_worse(const Bug& later, const BackendPart& after, const Bug& earlier,
                               const BackendPart& before);

// Whether the backend takes such a call, and returns the output that the finding is about.
[[nodiscard]] bool could_show(const BackendPart& part, const Result& call, const Finding& finding);

// Whether a later campaign compared the calls that would have shown the bug, had it still been
// there.
[[nodiscard]] bool was_fuzzed_for(const Bug& bug, const BackendPart& before,
                                  const BackendPart& after);

}  // namespace ctc
