#pragma once

#include <functional>
#include <map>

#include "fuzz/plan.h"
#include "judge/evidence.h"
#include "judge/summary.h"

namespace ctc {

struct CampaignResult {
  std::vector<BackendStatus> backends;
  Summary summary;
  std::vector<Result> findings;  // One for each distinct one.
  std::vector<Requirement> requirements;
  std::map<std::string, std::size_t> reached;  // The largest length of each axis.
  std::vector<CoverageRow> coverage;
};

struct Progress {
  std::size_t cases = 0;
  std::size_t findings = 0;  // New ones.
  Seconds elapsed{0};
};

// All are called on the thread that runs the campaign.
struct Observer {
  std::function<void(const Result&)> on_fault;  // Once it is saved.
  std::function<void(const Progress&)> on_progress = [](const Progress&) {};
  std::function<void(Evidence)> on_evidence;  // Before on_fault. If empty, none is gathered.
};

// Fuzzes until the plan's cases or time run out, or a signal is pending. The results point into
// the plan's known findings.
[[nodiscard]] CampaignResult run_campaign(const Plan& plan, const Observer& observer);

}  // namespace ctc
