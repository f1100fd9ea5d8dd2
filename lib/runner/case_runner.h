#pragma once

#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "case/case.h"
#include "runner/examiner.h"

namespace ctc {

// Runs one case on any number of backends, which share the reference's work.
class CaseRunner {
 public:
  // `the_case` must outlive this. `pinned` overrides its call fields.
  CaseRunner(const Case& the_case, CallFields pinned, unsigned threads)
      : case_(the_case), pinned_(std::move(pinned)), threads_(threads) {}

  // Starts on a large batch's right answer, for use while the backend is still loading.
  void work_ahead(Oracle oracle);

  // A result for each call, after any for workers that were lost on the way.
  [[nodiscard]] std::vector<Result> run(Examiner& examiner);

 private:
  [[nodiscard]] std::vector<Trial> trials_of(const Case& source, const Testbed& bed);
  [[nodiscard]] Reference& reference_of(const Case& source, Dtype dtype, Oracle oracle);

  const Case& case_;
  CallFields pinned_;
  unsigned threads_;
  std::map<std::tuple<const Case*, Dtype, Oracle>, Reference> references_;
};

}  // namespace ctc
