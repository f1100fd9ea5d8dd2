#pragma once

#include <functional>
#include <map>

#include "fuzz/plan.h"
#include "judge/summary.h"

namespace ctc {

struct CampaignResult {
  std::vector<BackendStatus> backends;
  Summary summary;
  std::vector<Result> findings;  // One for each distinct one.
  std::vector<Requirement> requirements;
  std::map<std::string, std::size_t> reached;  // The largest length of each axis.
};

// Fuzzes until the plan's cases or time run out. `announce` hears of each new fault once it is
// saved. The results point into the plan's known findings.
[[nodiscard]] CampaignResult run_campaign(const Plan& plan,
                                          const std::function<void(const Result&)>& announce);

}  // namespace ctc
