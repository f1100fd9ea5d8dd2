#include "base/platform.h"
#include "base/text.h"
#include "case/case_reader.h"
#include "case/case_writer.h"
#include "commands.h"
#include "first_failure.h"
#include "judge/expectation.h"
#include "report/table.h"
#include "setup.h"

namespace ctc {
namespace {

std::filesystem::path output_file(const ShrinkOptions& options) {
  if (!options.out.empty()) return options.out;
  const std::filesystem::path source = options.file == "-" ? "stdin" : options.file;
  return source.stem().string() + ".shrunk.json";
}

}  // namespace

ExitStatus shrink_command(const ShrinkOptions& options, Output& output) {
  const std::filesystem::path file = output_file(options);
  output.reserve("-o", file);
  output.protect(options.file);
  const Setup setup(options.backend, 1, output);
  if (setup.backends.size() != 1) throw InputError("--backend", "shrinking needs exactly one");
  const Case the_case = read_case(options.file);
  check_expectations(the_case, allowed_cores());

  Lab lab(setup.backends.front(), setup.rules);
  Report report{.backends = {lab.testbed().backend()}};
  report.summary.cases = 1;
  Inquiry inquiry{.pinned = setup.pinned};
  inquiry.limits.deadline = Deadline(Seconds(options.time));
  if (const std::optional<Fault> fault =
          shrink_first_failure(lab, the_case, inquiry, report.summary)) {
    const std::string name = the_case.name + "-shrunk";
    write_case(fault->as_case(name), file);
    report.results = {fault->as_result(setup.rules.policy, name, file)};
    output.text(setup.table().header() + setup.table().rows(report.results));
    output.text(shrinkage_line(the_case, *fault));
  } else if (report.summary.anything_ran()) {
    output.text(printable(the_case.name) + " has no new finding, so there is nothing to shrink\n");
  }
  return setup.conclude(report, output);
}

}  // namespace ctc
