#include "report/bug/expected_behaviour.h"

#include <cmath>

#include "base/text.h"
#include "case/input_kinds.h"
#include "case/validity.h"
#include "contract/device_error.h"
#include "judge/gradient_bounds.h"

namespace ctc {
namespace {

// A frame of so few classes is checked whole; in a wider one, only the worst element is.
constexpr std::size_t kWidestFrameToList = 8;

Check check_for(const Finding& cause, bool invalid) {
  if (!cause.site.empty()) return Check::obeys_cuda;
  if (!device_fault_in(cause).empty()) return Check::spares_device;
  if (cause.kind == Kind::memory_error && !cause.mismatch) return Check::keeps_memory;
  if (invalid) return Check::rejects;
  if (cause.mismatch) return Check::values;
  switch (cause.kind) {
    case Kind::rejects_valid: return Check::returns;
    case Kind::wrong_placement:
      return cause.error.empty() ? Check::placement : Check::explains_placement;
    case Kind::nondeterministic: return Check::repeats;
    default: return Check::survives;
  }
}

void state_values(const Bug& bug, ExpectedBehaviour& expected) {
  const Finding& cause = bug.cause;
  const Problem& problem = expected.problem;
  expected.where = cause.where;
  expected.right = {cause.mismatch->expected + 0.0};
  expected.bound = cause.mismatch->bound;
  Reference reference(problem);
  const bool warning = cause.kind == Kind::imprecise;
  if (cause.phase == Phase::forward && warning) {  // A loss that is within its bound, but negative.
    expected.right = {0};
    expected.bound = 0;
    expected.or_more = true;
  } else if (cause.phase == Phase::forward) {
    for (std::size_t n = 0; n < problem.shape.batch; ++n) {
      if (cause.where.sample.value_or(n) != n || !std::isinf(reference.losses()[n]) ||
          problem.zero_infinity)
        continue;
      expected.or_more = bug.conventions().infeasible_is_floor;
      expected.is_declared = std::isfinite(bug.conventions().infeasible_loss);
    }
  } else {
    const std::size_t n = cause.where.sample.value();
    if (warning) expected.bound = kImpreciseGradient * std::abs(problem.upstream(n));
    if (problem.shape.classes > kWidestFrameToList) return;
    if (!warning && *cause.where.frame < problem.real_frames(n)) {
      // One bound serves the whole list, so it must be the widest, and still show the fault.
      GradientBounds::Spares spares;
      GradientBounds bounds(reference, n, bug.conventions().precision(expected.call.dtype), spares);
      bounds.consult_witness();
      if (cause.mismatch->error() <= bounds.widest()) return;
      expected.bound = bounds.widest();
    }
    expected.where.class_index = 0;
    expected.right.clear();
    std::vector<double> spare;
    const double* right = reference.gradient(n, spare).frame(cause.where.frame.value());
    for (std::size_t c = 0; c < problem.shape.classes; ++c)
      expected.right.push_back(problem.upstream(n) * right[c] + 0.0);
  }
}

}  // namespace

std::string device_fault_in(const Finding& finding) {
  const std::optional<DeviceError> error = find_device_error(finding.message);
  if (finding.kind != Kind::memory_error || !error || error->kind != DeviceErrorKind::memory_fault)
    return "";
  // They go into a string in a script, so nothing is kept that could end one.
  std::string plain(error->words);
  std::erase_if(plain, [](char letter) {
    return !is_alphanumeric(letter) &&
           std::string_view(" _/").find(letter) == std::string_view::npos;
  });
  return plain;
}

ExpectedBehaviour expected_behaviour(const Bug& bug) {
  const Finding& cause = bug.cause;
  const Call call = bug.call();
  ExpectedBehaviour expected{
      .problem = as_received(bug.the_case.problem, call.dtype), .call = call, .phase = cause.phase};
  expected.check = check_for(cause, !find_violations(expected.problem, call).empty());
  if (expected.check == Check::values) state_values(bug, expected);
  return expected;
}

}  // namespace ctc
