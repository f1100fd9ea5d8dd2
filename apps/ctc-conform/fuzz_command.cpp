#include <fmt/format.h>

#include <charconv>
#include <random>

#include "base/files.h"
#include "base/text.h"
#include "commands.h"
#include "fuzz/campaign.h"
#include "progress.h"
#include "report/campaign_text.h"
#include "setup.h"

namespace ctc {
namespace {

constexpr Seconds kDefaultTime{60};

Shard parse_shard(const std::string& text) {
  Shard shard{0, 0};
  const char* end = text.data() + text.size();
  const char* at = std::from_chars(text.data(), end, shard.number).ptr;
  if (at != end && *at == '/') at = std::from_chars(at + 1, end, shard.count).ptr;
  if (at != end || shard.number < 1 || shard.number > shard.count) {
    throw InputError("--shard " + text, "it must have the form I/N, with I from 1 to N");
  }
  return shard;
}

// The folder is made only for a finding, but a path that cannot be should fail now.
void check_can_make(const std::filesystem::path& folder) {
  std::filesystem::path first_missing = std::filesystem::absolute(folder) / ".probe";
  while (!std::filesystem::exists(first_missing.parent_path()))
    first_missing = first_missing.parent_path();
  check_writable(first_missing);
}

Plan make_plan(const FuzzOptions& options, const Setup& setup) {
  Plan plan = setup.plan(options.campaign);
  plan.profile = find_named<Profile>(options.profile).value();
  plan.shard = parse_shard(options.shard);
  plan.stop_at_first = options.stop_at_first;
  if (!options.campaign.seed) plan.seed = std::random_device()();
  if (!plan.cases && !plan.time) plan.time = kDefaultTime;
  check_can_make(plan.folder);
  return plan;
}

}  // namespace

ExitStatus fuzz_command(const FuzzOptions& options, Output& output) {
  Setup setup(options.backend, 1, output);
  const Plan plan = make_plan(options, setup);
  defer_first_signal();
  output.text(fmt::format("fuzzing with --seed {} --profile {} in {}\n", plan.seed, options.profile,
                          counted(plan.jobs, "job")));
  const Table table = setup.table();
  ProgressLine progress(plan);
  bool announced = false;
  const auto announce = [&](const Result& fault) {
    progress.clear();
    output.text((std::exchange(announced, true) ? "" : "\n" + table.header()) +
                table.rows({&fault, 1}));
  };
  const CampaignResult result =
      run_campaign(plan, {announce, [&](const Progress& now) { progress.update(now); }});
  progress.clear();

  Report report{.backends = result.backends,
                .summary = result.summary,
                .results = result.findings,
                .campaign = {{plan.seed, options.profile, plan.shard.number, plan.shard.count,
                              result.reached, result.coverage, pending_signal() != 0}}};
  output.text(coverage_text(*report.campaign) + findings_text(report.results));
  for (const BackendStatus& backend : result.backends) {
    if (!backend.info)
      output.text(printable(backend.name + " is skipped: " + backend.problem) + '\n');
  }
  setup.requirements = result.requirements;
  const ExitStatus status = setup.conclude(report, output);
  obey_pending_signal();
  return status;
}

}  // namespace ctc
