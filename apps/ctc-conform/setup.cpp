#include "setup.h"

#include <sched.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>
#include <thread>

#include "report/report_json.h"
#include "report/table.h"

namespace ctc {
namespace {

namespace fs = std::filesystem;

template <class Read>
void read_each(const char* flag, const std::vector<std::string>& values, Read read) {
  for (const std::string& value : values) {
    try {
      read(value);
    } catch (const InputError& error) {
      throw error.inside(flag + (" " + value));
    }
  }
}

// Why the run shows less than was asked of it.
std::vector<InputError> shortfalls(const Report& report, bool backends_were_named) {
  std::vector<InputError> found;
  for (const BackendStatus& backend : report.backends) {
    if (backends_were_named && !backend.info) {
      found.emplace_back(backend.name + " cannot run", backend.problem, backend.remedy);
    }
  }
  for (const std::string& requirement : report.unmet_requirements) {
    found.emplace_back("--require " + requirement, "no such call ran");
  }
  if (found.empty() && report.errors.empty() && !report.summary.anything_ran()) {
    found.emplace_back("", "nothing ran: every call was skipped or unsupported");
  }
  return found;
}

}  // namespace

unsigned usable_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max(1U, std::thread::hardware_concurrency());
}

Setup::Setup(const BackendOptions& options, unsigned worker_threads, const Output& output,
             const std::vector<fs::path>& more_known)
    : backends(find_backends(options.backends, worker_threads)),
      backends_were_named(!options.backends.empty()),
      timeout(options.timeout),
      policy{.strict = options.strict} {
  read_each("--set", options.pinned, [&](const std::string& assignment) {
    const auto [name, value] = parse_call_field(assignment);
    if (pinned.emplace(name, value).first->second != value)
      throw InputError("", name + " is already set to another value");
  });
  read_each("--require", options.required,
            [&](const std::string& text) { requirements.emplace_back(text); });

  std::vector<fs::path> known_files(options.known_files.begin(), options.known_files.end());
  known_files.insert(known_files.end(), more_known.begin(), more_known.end());
  std::set<fs::path> seen;
  for (const fs::path& file : known_files) {
    output.protect(file);
    std::error_code error;
    const fs::path resolved = fs::canonical(file, error);
    if (!error && !seen.insert(resolved).second) continue;
    std::ranges::move(read_known_findings(file), std::back_inserter(policy.known));
  }
}

ExitStatus Setup::conclude(Report& report, const Output& output) const {
  report.summary.seconds = Seconds(std::chrono::steady_clock::now() - start).count();
  for (const Requirement& requirement : requirements) {
    if (!requirement.is_met()) report.unmet_requirements.push_back(requirement.text());
  }
  if (output.wants_json()) output.json(report_json(report));
  output.text("\n" + summary_text(report.summary));
  const std::vector<InputError> missing = shortfalls(report, backends_were_named);
  std::ranges::for_each(missing, print_error);
  std::ranges::for_each(report.errors, print_error);
  if (!report.errors.empty()) return ExitStatus::bad_input;
  if (!missing.empty()) return ExitStatus::did_not_run;
  return report.summary.with(Status::diverged) > 0 ? ExitStatus::diverged : ExitStatus::nothing_new;
}

}  // namespace ctc
