#include <fmt/format.h>

#include <charconv>
#include <random>

#include "base/files.h"
#include "base/text.h"
#include "commands.h"
#include "fuzz/campaign.h"
#include "report/table.h"
#include "setup.h"

namespace ctc {
namespace {

constexpr Seconds kDefaultTime{10};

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

std::string findings_text(const std::vector<Result>& findings) {
  std::string text = findings.empty() ? "" : "\n  CALLS  FINDING\n";
  for (const Result& result : findings) {
    const Finding& finding = result.verdict.findings.front();
    std::string what = finding.signature + ", saved as " + result.file;
    if (!finding.inherited_from.empty())
      what = finding.signature + ", inherited from " + finding.inherited_from;
    if (finding.known != nullptr) what = result.backend + ": known as " + finding.known->id;
    text += fmt::format("{:>7}  {}\n", result.discovery->count, printable(what));
  }
  return text;
}

}  // namespace

ExitStatus fuzz_command(const FuzzOptions& options, Output& output) {
  Setup setup(options.backend, 1, output);
  const Plan plan = make_plan(options, setup);
  output.text(fmt::format("fuzzing with --seed {} --profile {} in {}\n", plan.seed, options.profile,
                          counted(plan.jobs, "job")));
  const Table table = setup.table();
  bool announced = false;
  CampaignResult result = run_campaign(plan, [&](const Result& fault) {
    output.text((std::exchange(announced, true) ? "" : "\n" + table.header()) +
                table.rows({&fault, 1}));
  });

  output.text(findings_text(result.findings));
  for (const BackendStatus& backend : result.backends) {
    if (!backend.info)
      output.text(printable(backend.name + " is skipped: " + backend.problem) + '\n');
  }
  const auto reached = [&](const char* axis) { return result.reached[axis]; };
  output.text(fmt::format("\nreached T = {}, N = {}, C = {} and L = {}", reached("frames"),
                          reached("batch"), reached("classes"), reached("label_length")));
  setup.requirements = result.requirements;
  Report report{.backends = result.backends,
                .summary = result.summary,
                .results = result.findings,
                .campaign = {{plan.seed, options.profile, plan.shard.number, plan.shard.count,
                              result.reached}}};
  return setup.conclude(report, output);
}

}  // namespace ctc
