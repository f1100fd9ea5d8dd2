#pragma once

#include "fuzz/investigation.h"
#include "judge/summary.h"

namespace ctc {

// Shrinks the first of the case's calls that diverges. It and the calls before it are counted.
[[nodiscard]] std::optional<Fault> shrink_first_failure(Lab& lab, const Case& the_case,
                                                        const Inquiry& inquiry, Summary& summary);

// "    from T=40 N=3 C=9 L=4 to T=2 N=1 C=2 L=2\n"
[[nodiscard]] std::string shrinkage_line(const Case& the_case, const Fault& fault);

}  // namespace ctc
