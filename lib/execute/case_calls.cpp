#include "execute/case_calls.h"

namespace ctc {
namespace {

// A repeat doubles the backend's time, which a large batch cannot afford.
constexpr std::size_t kMaxElementsToRepeat = 1U << 20U;

void append_calls(Case& source, const CallFields& pinned, Sequence& calls) {
  const TestCall shared(std::move(source.problem));
  for (CallFields& fields : pin_fields(source.calls, pinned))
    calls.emplace_back(shared).fields = std::move(fields);
}

}  // namespace

CaseCalls::CaseCalls(Case the_case, const CallFields& pinned)
    : name(the_case.name), file(the_case.file) {
  for (Case& predecessor : the_case.preceded_by) append_calls(predecessor, pinned, earlier);
  append_calls(the_case, pinned, calls);
}

Checks CaseCalls::checks_on(const Executor& executor) const {
  const std::optional<BackendInfo>& info = executor.backend().info;
  const bool twice = info && !info->conventions.repeatable_paths.empty() &&
                     calls.at(0).problem().shape.size() <= kMaxElementsToRepeat;
  return {.repeat = twice && earlier.empty(),
          .compare_with_fresh = twice && !earlier.empty(),
          .confirm = true};
}

Observation CaseCalls::run(Executor& executor, std::size_t call, const Checks& checks) const {
  return std::move(executor.run(std::array{Task{calls[call], checks, call, earlier}}).front());
}

std::vector<Observation> CaseCalls::run(
    Executor& executor, const std::function<bool(const TestCall&)>& is_too_slow) const {
  std::vector<Task> tasks;
  tasks.reserve(calls.size());
  for (std::size_t i = 0; i < calls.size(); ++i) {
    tasks.push_back({calls[i], checks_on(executor), i, earlier});
    if (is_too_slow && is_too_slow(calls[i]))
      tasks.back().why_skipped = "it would be slow at this size; name the case's file to run it";
  }
  std::vector<Observation> observations = executor.run(tasks);
  for (Observation& seen : observations) {
    seen.result.case_name = name;
    seen.result.file = file;
  }
  return observations;
}

}  // namespace ctc
