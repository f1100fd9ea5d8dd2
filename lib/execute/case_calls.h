#pragma once

#include <vector>

#include "case/case.h"
#include "execute/executor.h"

namespace ctc {

// The calls of a case file. Backends that run them share the reference's work.
struct CaseCalls {
  // `pinned` overrides the case's call fields. Move a large case in, lest it be copied.
  CaseCalls(Case the_case, const CallFields& pinned);

  // The checks that a case file gets, which are all that its size allows.
  [[nodiscard]] Checks checks_on(const Executor& executor) const;

  // One for each call. If there are earlier calls, each follows them in a worker of its own.
  [[nodiscard]] std::vector<Observation> run(
      Executor& executor, const std::function<bool(const TestCall&)>& is_too_slow = {}) const;
  [[nodiscard]] Observation run(Executor& executor, std::size_t call, const Checks& checks) const;

  // The call that has this id in an observation's history.
  [[nodiscard]] const TestCall& with_id(std::uint64_t id) const {
    return (earlier.empty() ? calls : earlier).at(id);
  }

  std::string name;
  std::string file;
  Sequence earlier;
  Sequence calls;
};

}  // namespace ctc
