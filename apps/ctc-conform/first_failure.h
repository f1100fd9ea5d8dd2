#pragma once

#include "fuzz/investigate.h"
#include "report/table.h"

namespace ctc {

// Runs a case as `run` does, and shrinks the first call that fails, for at most `time` or until a
// signal. The backend, and the calls up to that one, go into `report`.
[[nodiscard]] std::optional<Bug> shrink_first_failure(const BackendSpec& spec, const Rules& rules,
                                                      const Case& the_case, ShrinkSettings settings,
                                                      Seconds time, Report& report);

// The bug's row, and "from T=40 N=3 C=9 L=4 to T=2 N=1 C=2 L=2".
[[nodiscard]] std::string shrinkage_text(const Table& table, const Case& the_case, const Bug& bug);

}  // namespace ctc
