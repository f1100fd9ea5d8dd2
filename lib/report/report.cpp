#include "report/report.h"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <algorithm>

#include "base/files.h"
#include "base/limits.h"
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

void Report::attempt(const std::function<void()>& work, const std::string& place) {
  try {
    work();
  } catch (const InputError& error) {
    errors.push_back(error);
  } catch (const std::bad_alloc&) {
    errors.emplace_back(place, "the case is over the limit of this machine's memory",
                        memory_help());
  } catch (const std::exception& error) {
    obstacles.emplace_back(place, error.what());
  }
}

void Report::save(Bug& bug, const std::filesystem::path& folder,
                  const std::function<void(Bug&)>& save_more) {
  bool is_whole = false;
  attempt([&] {
    make_folder(folder);
    bug.save(bug.default_name(), folder / kFindingCaseFile);
    save_more(bug);
    is_whole = true;
  });
  if (!is_whole) bug.result.file.clear();
}

void Report::note_failed_start(const Result& death) {
  if (std::ranges::count(results, death.backend, &Result::backend) == 0) results.push_back(death);
}

void Report::note_unmet(const std::vector<Requirement>& requirements) {
  for (const Requirement& requirement : requirements) {
    if (!requirement.is_met()) unmet_requirements.push_back(requirement.text());
  }
}

ValueCounts Report::values_of(const std::string& backend) const {
  const auto& values = summary.values;
  return values && values->contains(backend) ? values->at(backend) : ValueCounts();
}

std::vector<ReportRow> Report::rows() const {
  std::vector<ReportRow> all;
  all.reserve(results.size() + bugs.size());
  for (const Result& result : results) all.push_back({&result});
  for (const Bug& bug : bugs) all.push_back({&bug.result, &bug});
  return all;
}

std::vector<InputError> Report::bad_input() const {
  std::vector<InputError> found = errors;
  if (!campaign) return found;
  std::vector<std::string> missing;
  for (const std::size_t number : campaign->missing_shards())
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
  std::vector<InputError> found = obstacles;
  const auto named = std::span(backends).first(backends_were_named ? backends.size() : 0);
  for (const BackendStatus& backend : named) {
    if (!backend.info)
      found.emplace_back(backend.name + " cannot run", backend.problem, backend.remedy);
    const ValueCounts values = values_of(backend.name);
    if (values.are_untested() && values.declined > 0)
      found.emplace_back(backend.name, "no value was compared: it declined " +
                                           counted(values.declined, "valid call") +
                                           ", saying: " + values.why_declined);
  }
  for (const std::string& requirement : unmet_requirements)
    found.emplace_back("--require " + requirement,
                       "no such call ran, or none had its values compared");
  if (!found.empty() || !errors.empty()) return found;
  // A case may be there to show a known finding. A campaign that met nothing else tested nothing.
  const ValueCounts all = summary.all_values();
  const bool is_untested = campaign ? all.asked > 0 && all.compared == 0 : all.are_untested();
  if (!summary.anything_ran()) {
    found.emplace_back("", "nothing ran: every call was skipped or unsupported");
  } else if (is_untested && summary.with(Status::diverged) == 0) {
    found.emplace_back("", "no value was compared: no valid call gave one that could be judged");
  }
  return found;
}

std::vector<InputError> Report::problems() const {
  std::vector<InputError> found = shortfalls();
  std::ranges::copy(bad_input(), std::back_inserter(found));
  return found;
}

}  // namespace ctc
