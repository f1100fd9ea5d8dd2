#pragma once

#include <algorithm>
#include <vector>

#include "findings/symptom.h"

namespace ctc {

// The failures of a call that lie in the source and share no origin. Each is a bug of its own.
[[nodiscard]] inline std::vector<const Finding*> separate_faults(const Result& result) {
  std::vector<const Finding*> faults;
  for (const Finding& finding : result.verdict.findings) {
    if (finding.site.empty() || finding.is_understood() || is_warning(finding.kind)) continue;
    const auto explains = [&](const Finding* earlier) {
      return Symptom(*earlier, "", false).explains({finding, "", false});
    };
    if (std::ranges::none_of(faults, explains)) faults.push_back(&finding);
  }
  return faults;
}

}  // namespace ctc
