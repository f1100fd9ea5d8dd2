#include <algorithm>
#include <future>
#include <new>

#include "base/limits.h"
#include "base/platform.h"
#include "case/case_reader.h"
#include "commands.h"
#include "judge/expectation.h"
#include "report/table.h"
#include "runner/case_files.h"
#include "runner/case_runner.h"
#include "setup.h"

namespace ctc {
namespace {

// Nothing if the file is bad, which is then in `errors`.
std::optional<Case> load_case(const std::filesystem::path& file, std::vector<InputError>& errors) {
  try {
    Case the_case = read_case(file);
    check_expectations(the_case, allowed_cores());
    return the_case;
  } catch (const InputError& error) {
    errors.push_back(error);
    return std::nullopt;
  }
}

}  // namespace

ExitStatus run_command(const RunOptions& options, Output& output) {
  const bool whole_suite = options.paths.empty();
  CaseFiles files =
      find_case_files(whole_suite ? std::vector<std::string>{built_in_suite()} : options.paths);
  for (const std::filesystem::path& file : files.cases) output.protect(file);
  Setup setup(options.backend, allowed_cores(), output, files.known);
  // Asked for nothing in particular, it checks the PyTorch of the user's own environment too.
  if (whole_suite && !setup.backends_were_named && options.backend.baseline != "torch")
    setup.backends.push_back(find_backends({"torch"}, {allowed_cores(), setup.setup_file}).front());

  Report report{.errors = std::move(files.errors)};
  Table table = setup.table();
  table.every_call = options.every_call;
  // A framework takes seconds to load, so all start at once, and while the first case is read.
  std::vector<std::shared_future<std::unique_ptr<Examiner>>> examiners;
  for (const BackendSpec& spec : setup.backends) {
    examiners.emplace_back(std::async(
        std::launch::async, [&] { return std::make_unique<Examiner>(spec, setup.rules); }));
  }

  const auto run_case = [&](const Case& the_case) {
    if (report.summary.cases++ == 0) output.text(table.header());
    if (!the_case.description.empty() || !the_case.source.empty())
      report.cases.push_back({the_case.name, the_case.file, the_case.description, the_case.source});
    CaseRunner runner(the_case, setup.pinned, allowed_cores());
    if (!examiners.empty() && examiners.front().wait_for(Seconds(0)) != std::future_status::ready)
      runner.work_ahead(setup.backends.front().oracle);
    for (const auto& started : examiners) {
      Examiner& examiner = *started.get();
      std::vector<Result> results = runner.run(examiner);
      output.text(table.rows(results));
      for (Result& result : results) {
        for (Requirement& requirement : setup.requirements)
          requirement.observe(result, examiner.testbed().backend().usual_call());
        report.summary.count(result);
        report.results.push_back(std::move(result));
      }
    }
  };
  for (const std::filesystem::path& file : files.cases) {
    try {
      if (const std::optional<Case> the_case = load_case(file, report.errors)) run_case(*the_case);
    } catch (const std::bad_alloc&) {
      report.errors.emplace_back(
          file.string(), "the case is over the limit of this machine's memory", memory_help());
    }
  }
  for (const auto& started : examiners)
    report.backends.push_back(started.get()->testbed().backend());
  return setup.conclude(report, output);
}

}  // namespace ctc
