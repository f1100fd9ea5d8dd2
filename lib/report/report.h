#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/input_error.h"
#include "judge/summary.h"

namespace ctc {

// What a fuzzing campaign was asked to do, and how far it got.
struct CampaignRecord {
  std::uint64_t seed = 0;
  std::string profile;
  std::size_t shard = 1;
  std::size_t shards = 1;
  std::map<std::string, std::size_t> reached;  // The largest length of each axis.
  std::vector<CoverageRow> coverage;
  bool interrupted = false;
};

struct Report {
  std::vector<BackendStatus> backends;
  Summary summary;
  std::vector<Result> results;
  std::vector<InputError> errors;  // Files that could not be run.
  std::vector<std::string> unmet_requirements;
  std::optional<CampaignRecord> campaign;
};

}  // namespace ctc
