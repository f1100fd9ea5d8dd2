#pragma once

#include "report/report.h"

// What every document for people says of a finding.

namespace ctc {

// "new", "known", "inherited" or "warning".
[[nodiscard]] std::string standing_of(const Result& result, const Finding& finding);

// The terms with which its signature ends, such as "masked_logit".
[[nodiscard]] std::vector<std::string> rare_traits(const Finding& finding);

// Its trigger: from the bug if it was shrunk, else from its known entry, else its case's traits.
[[nodiscard]] std::string trigger_text(const ReportRow& row, const Finding& finding);

// A command line that shows it again. Empty if no case is to blame.
[[nodiscard]] std::string replay_command(const Report& report, const ReportRow& row,
                                         const Finding& finding);

// Its entry's title, or else its kind in plain words: "The loss is wrong".
[[nodiscard]] std::string title_of(const Finding& finding);

// "2 new bugs" or "Nothing new"; "Incomplete" if nothing is new but the run had problems.
[[nodiscard]] std::string headline(const Report& report);

// "seed 7, profile default, 3 of 4 shards"
[[nodiscard]] std::string campaign_line(const CampaignRecord& campaign);

}  // namespace ctc
