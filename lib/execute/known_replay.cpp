#include "execute/known_replay.h"

#include <algorithm>

#include "case/case_reader.h"
#include "execute/case_calls.h"

namespace ctc {
namespace {

// A race need not show every time.
constexpr int kTries = 3;

Case case_of(const KnownFinding& entry) {
  return at_place("the case of the known finding " + entry.id, [&] {
    return entry.case_text.empty() ? read_case(entry.case_file)
                                   : parse_case(entry.case_text, entry.case_file);
  });
}

// The executor must know no other entry, which could take this one's finding.
void replay(KnownFinding& entry, Executor& executor) {
  const CaseCalls calls(case_of(entry), {});
  bool was_due = false;
  for (int tries = 0; tries < kTries; ++tries) {
    for (std::size_t i = 0; i < calls.calls.size(); ++i) {
      const Result result = calls.run(executor, i, {.fresh_worker = tries > 0}).result;
      if (std::ranges::any_of(result.verdict.findings, &Finding::is_understood)) {
        entry.showed_in_replay = true;
        return;
      }
      was_due = was_due || (!result.known_due.empty() && result.values != Values::missing);
    }
    if (!was_due) return;
  }
  entry.fixed_on.insert(executor.backend().name);
}

}  // namespace

void replay_known_cases(const BackendSpec& backend, Rules& rules) {
  Rules alone{.timeouts = rules.timeouts, .threads = rules.threads};
  std::optional<Executor> executor;
  for (KnownFinding& entry : rules.policy.known.entries()) {
    if (entry.case_file.empty() || !entry.names({backend.name})) continue;
    alone.policy.known = KnownIndex({entry});
    if (!executor) executor.emplace(backend, alone);
    replay(entry, *executor);
  }
}

}  // namespace ctc
