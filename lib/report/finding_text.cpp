#include "report/finding_text.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <sstream>

#include "base/quoting.h"
#include "base/text.h"
#include "report/bug_groups.h"
#include "report/campaign_text.h"

namespace ctc {

std::string standing_of(const Result& result, const Finding& finding) {
  if (finding.known != nullptr) return "known";
  if (!finding.inherited_from.empty()) return "inherited";
  if (finding.kind != Kind::imprecise) return "new";
  // Under --strict a warning may be all that made its call diverge.
  const bool has_worse = std::ranges::any_of(result.verdict.findings, [](const Finding& other) {
    return !other.is_understood() && other.kind != Kind::imprecise;
  });
  return result.status == Status::diverged && !has_worse ? "new" : "warning";
}

std::vector<std::string> rare_traits(const Finding& finding) {
  const std::string stem = fmt::format("/{}/{}/", name_of(finding.kind), name_of(finding.phase));
  const std::size_t at = finding.signature.rfind(stem);
  std::istringstream terms(at == std::string::npos ? ""
                                                   : finding.signature.substr(at + stem.size()));
  std::vector<std::string> traits;
  for (std::string term; std::getline(terms, term, ',');) traits.push_back(term);
  return traits;
}

std::string trigger_text(const ReportRow& row, const Finding& finding) {
  if (row.bug != nullptr && !row.bug->sentence().empty()) return row.bug->sentence();
  if (const KnownFinding* entry = finding.entry())
    return compact_json(trigger_json(entry->trigger));
  const std::vector<std::string> traits = rare_traits(finding);
  return "not looked for, as the case was not shrunk" +
         (traits.empty() ? "" : "; its rare traits are " + listed(traits, "and"));
}

std::string replay_command(const Report& report, const ReportRow& row, const Finding& finding) {
  const Result& result = *row.result;
  std::vector<std::string> words{"ctc-conform"};
  const auto add = [&](const std::string& flag, const std::string& value) {
    words.insert(words.end(), {flag, value});
  };
  if (!result.file.empty()) {
    add("run", (result.file.starts_with('-') ? "./" : "") + result.file);
    for (const auto& [name, value] : row.bug != nullptr ? CallFields() : result.fields)
      add("--set", name + "=" + to_text(value));
  } else if (report.campaign && row.bug != nullptr) {
    words.emplace_back("fuzz");
    add("--seed", std::to_string(report.campaign->seed));
    add("--profile", report.campaign->profile);
    add("--cases", std::to_string(row.bug->first_case + 1));
    for (const std::string& path : report.campaign->suite) add("--suite", path);
    const auto add_each = [&](const std::string& flag, const std::string& key) {
      const auto setting = report.campaign->settings.find(key);
      std::istringstream values(setting == report.campaign->settings.end() ? "" : setting->second);
      for (std::string value; values >> value;) add(flag, value);
    };
    add_each("--set", "--set");
    add_each("--cap", caps_key(result.backend));
  } else {
    return "";
  }
  add("-b", result.backend);
  if (!report.setup_file.empty()) add("--setup", report.setup_file);
  if (finding.kind == Kind::imprecise) words.emplace_back("--strict");
  return shell_command(words);
}

std::string title_of(const Finding& finding) {
  if (const KnownFinding* entry = finding.entry())
    return entry->title.empty() ? entry->id : entry->title;
  // By Kind.
  constexpr std::array<const char*, enum_names(Kind{}).size()> kTitles{
      "The {1} pass crashes",
      "The {1} pass does not end in time",
      "The {1} pass misuses memory",
      "The {1} pass rejects a valid call",
      "An invalid call is accepted",
      "The {1} pass gets a device, dtype or shape wrong",
      "The {0} is not finite",
      "The {0} is wrong",
      "The {0} is wrong",
      "The same call gives different results",
      "A result depends on other calls or samples",
      "The {0} is imprecise"};
  return fmt::format(fmt::runtime(kTitles.at(static_cast<std::size_t>(finding.kind))),
                     finding.phase == Phase::forward ? "loss" : "gradient", name_of(finding.phase));
}

std::string headline(const Report& report) {
  const std::vector<BugGroup> groups = group_by_bug(report);
  const std::size_t count = std::ranges::count_if(
      across_backends(groups), [](const SharedBug& bug) { return bug.front()->is_new(); });
  if (count > 0) return counted(count, "new bug");
  return report.problems().empty() ? "Nothing new" : "Incomplete";
}

std::string campaign_line(const CampaignRecord& campaign) {
  std::string line = fmt::format("seed {}, profile {}", campaign.seed, campaign.profile);
  if (!campaign.merged_shards.empty()) {
    line +=
        fmt::format(", {} of {}", campaign.merged_shards.size(), counted(campaign.shards, "shard"));
  } else if (campaign.shards > 1) {
    line += fmt::format(", shard {} of {}", campaign.shard, campaign.shards);
  }
  return line + (campaign.interrupted ? ", interrupted" : "");
}

}  // namespace ctc
