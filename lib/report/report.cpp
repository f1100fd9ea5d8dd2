#include "report/report.h"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <algorithm>

#include "base/text.h"
#include "cpu/fast.h"

namespace ctc {

std::vector<std::size_t> CampaignRecord::own_shards() const {
  return merged_shards.empty() ? std::vector{shard} : merged_shards;
}

std::vector<std::size_t> CampaignRecord::missing_shards() const {
  std::vector<std::size_t> missing;
  for (std::size_t number = 1; number <= shards && !merged_shards.empty(); ++number) {
    if (!std::ranges::binary_search(merged_shards, number)) missing.push_back(number);
  }
  return missing;
}

Environment Environment::current() {
  utsname names{};
  uname(&names);
  return {CTC_VERSION, fmt::format("{} {} {}", names.sysname, names.release, names.machine),
          ctc::vector_target()};
}

std::vector<InputError> Report::bad_input() const {
  std::vector<InputError> found = errors;
  std::vector<std::string> missing;
  for (const std::size_t number :
       campaign ? campaign->missing_shards() : std::vector<std::size_t>())
    missing.push_back(std::to_string(number));
  if (!missing.empty()) {
    const bool one = missing.size() == 1;
    found.emplace_back(
        "",
        fmt::format("{} {} of {} {} missing", one ? "shard" : "shards",
                    shortened(listed(missing, "and"), 500), campaign->shards, one ? "is" : "are"),
        "give the report of every shard; the counts leave out the missing ones");
  }
  return found;
}

std::vector<InputError> Report::shortfalls() const {
  std::vector<InputError> found;
  for (const BackendStatus& backend : backends) {
    if (backends_were_named && !backend.info)
      found.emplace_back(backend.name + " cannot run", backend.problem, backend.remedy);
  }
  for (const std::string& requirement : unmet_requirements)
    found.emplace_back("--require " + requirement, "no such call ran");
  if (found.empty() && errors.empty() && !summary.anything_ran())
    found.emplace_back("", "nothing ran: every call was skipped or unsupported");
  return found;
}

std::vector<InputError> Report::problems() const {
  std::vector<InputError> found = shortfalls();
  std::ranges::copy(bad_input(), std::back_inserter(found));
  return found;
}

}  // namespace ctc
