#pragma once

#include "case/case.h"
#include "fuzz/trigger_analysis.h"

namespace ctc {

// One fault: its simplest case, as a fresh worker showed it, and what it needs.
struct Fault {
  Sequence sequence;
  Observation seen;
  Analysis analysis;
  std::string signature;
  bool reproduced = true;

  [[nodiscard]] std::string sentence() const;

  [[nodiscard]] bool needs_history() const { return sequence.size() > 1 || !reproduced; }

  // The same on every platform, and safe in a file name.
  [[nodiscard]] std::string name(const Policy& policy) const;

  // Whether this fault accounts for another call's failure.
  [[nodiscard]] bool explains(const Observation& other) const;

  // A case that holds its values, and that `run` replays.
  [[nodiscard]] Case as_case(const std::string& name) const;
  [[nodiscard]] Result as_result(const Policy& policy, const std::string& name,
                                 const std::string& file) const;
};

// What a fault that has not shown again says in place of a trigger.
inline constexpr const char* kUnreproduced =
    "did not show again, alone or after the same earlier calls; it may be a race";

struct Inquiry {
  CallFields pinned;
  ShrinkLimits limits;
  std::function<bool(const Observation&)> wanted = [](const Observation&) { return true; };
};

// Shrinks a sequence that diverged as `seen`, confirms it in a fresh worker, and finds its trigger.
[[nodiscard]] Fault investigate(Lab& lab, const Sequence& sequence, const Observation& seen,
                                const Inquiry& inquiry);

// The same record for a failure that cannot be had again, and so cannot be shrunk.
[[nodiscard]] Fault unreproduced_fault(Lab& lab, Sequence sequence, Observation seen);

}  // namespace ctc
