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

// "2 new findings" or "Nothing new"; "Incomplete" if nothing is new but the run had problems.
// "9 new findings, of 1 bug", where several cases show one.
[[nodiscard]] std::string headline(const Report& report);

// "seed 7, profile default, 3 of 4 shards"
[[nodiscard]] std::string campaign_line(const CampaignRecord& campaign);

// A finding, with the calls of its case and backend that have one of the same signature.
struct FindingGroup {
  ReportRow row;
  const Finding* finding;
  std::size_t calls = 0;
};

// New ones come first.
[[nodiscard]] std::vector<FindingGroup> group_findings(const Report& report);

}  // namespace ctc
