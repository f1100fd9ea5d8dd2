#include <nlohmann/json.hpp>

#include "base/platform.h"
#include "case/case_reader.h"
#include "case/validity.h"
#include "commands.h"
#include "judge/expectation.h"
#include "report/diagnosis_output.h"
#include "setup.h"

namespace ctc {

ExitStatus eval_command(const EvalOptions& options, Output& output) {
  output.protect(options.file);
  const Case the_case = read_case_to_evaluate(options.file);
  const Diagnosis diagnosis = diagnose(the_case, options.gradient, allowed_cores());
  if (output.wants_json()) output.json(diagnosis_json(the_case, diagnosis));
  if (output.wants_text()) output.text(diagnosis_text(the_case, diagnosis));
  if (!diagnosis.valid) {
    const Violation first = find_violations(the_case).front();
    throw InputError(first.field, first.message, first.help).inside(the_case.file);
  }
  check_expectations(the_case, allowed_cores());
  return ExitStatus::nothing_new;
}

}  // namespace ctc
