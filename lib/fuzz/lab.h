#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "fuzz/specimen.h"
#include "fuzz/symptom.h"
#include "runner/examiner.h"

namespace ctc {

// What came of one call.
struct Observation {
  std::shared_ptr<Reference> reference;
  Call call;
  Result result;
  std::optional<Symptom> symptom;     // Of the first failure, if it diverged.
  std::optional<std::size_t> sample;  // The first failure's, if it has one.

  double severity = kInfinity;  // The error as a multiple of its bound.

  Observation(const Testbed& bed, std::shared_ptr<Reference> received, Result judged);

  [[nodiscard]] Scene scene() const { return Scene(*reference, call, result.path).at(sample); }
  // With no sample to blame, at the one with the longest label: shrinking left the most of it.
  [[nodiscard]] Scene scene_of_a_sample() const;
};

[[nodiscard]] std::shared_ptr<Reference> reference_for(const Testbed& bed, Problem problem,
                                                       const CallFields& fields);

// A sequence, ready to be run on one backend.
struct Experiment {
  Experiment(const Testbed& bed, const Sequence& sequence);

  std::vector<std::shared_ptr<Reference>> references;
  std::vector<Request> earlier;  // Those that the backend can be handed.
  Trial last;
};

// Enough to tell a hang that is expected from an answer, without the full wait each time.
[[nodiscard]] Patience brief(const Patience& full);

// Makes single experiments on one backend, apart from the workers that hunt for findings.
class Lab {
 public:
  struct Conditions {
    bool fresh = true;     // In a worker of its own. A sequence or an invalid call always is.
    bool repeated = true;  // Made twice, if the backend promises the same result.
    bool hurried = false;  // With brief patience.
  };

  Lab(const BackendSpec& spec, const Rules& rules)
      : examiner_(spec, rules), patience_(rules.patience) {}

  [[nodiscard]] Testbed& testbed() { return examiner_.testbed(); }
  [[nodiscard]] Observation observe(const Sequence& sequence, const Conditions& conditions);

 private:
  [[nodiscard]] Result judge_alone(const Trial& trial, const Conditions& conditions);

  Examiner examiner_;
  Patience patience_;
};

}  // namespace ctc
