#pragma once

#include <functional>
#include <list>
#include <map>

#include "fuzz/investigation.h"
#include "fuzz/scout.h"
#include "judge/evidence.h"

namespace ctc {

// Sorts one backend's hits into distinct faults. A hit that a recorded fault explains is only
// counted; any other is shrunk, analysed and saved. Hits must come in the order of their cases, so
// that the outcome does not depend on the number of jobs.
class Triage {
 public:
  // `on_evidence`, unless empty, gets the evidence for each new fault once its case is saved.
  Triage(const Plan& plan, const Generator& generator, const BackendSpec& spec, Deadline deadline,
         std::function<void(Evidence)> on_evidence)
      : plan_(plan),
        generator_(generator),
        spec_(spec),
        deadline_(deadline),
        on_evidence_(std::move(on_evidence)) {}

  struct Ruling {
    Result result;               // How the hit's call counts.
    std::optional<Result> news;  // A fault that was not known before.
  };

  [[nodiscard]] Ruling handle(Hit hit, Seconds elapsed);

  [[nodiscard]] std::size_t fault_count() const { return entries_.size(); }

  // One for each distinct fault, then one for each known or inherited finding.
  [[nodiscard]] std::vector<Result> results() const;

 private:
  struct Entry {
    Fault fault;
    Symptom first_symptom;  // As it was met, before any replay made it `inconsistent`.
    Discovery discovery;
    std::string name;
    std::string file;
  };

  [[nodiscard]] Lab& lab();
  [[nodiscard]] Specimen specimen(Step step);
  [[nodiscard]] Entry* find_cause(const Observation& seen);
  [[nodiscard]] std::optional<Result> handle_reproducible(const Hit& hit, const Observation& seen,
                                                          Discovery discovery);
  [[nodiscard]] std::optional<Result> handle_history(const Hit& hit, Discovery discovery);
  [[nodiscard]] std::optional<Result> add(Fault fault, const Symptom& first_symptom,
                                          Discovery discovery);
  [[nodiscard]] Inquiry inquiry() const;
  void count_understood(const Result& result, const Discovery& discovery);
  [[nodiscard]] Result result_of(const Entry& entry) const;

  const Plan& plan_;
  const Generator& generator_;
  const BackendSpec& spec_;
  Deadline deadline_;
  std::function<void(Evidence)> on_evidence_;
  std::optional<Lab> lab_;  // Started by the first hit that needs it.
  std::list<Entry> entries_;
  std::map<std::string, Result> understood_;
  std::size_t investigations_ = 0;
};

}  // namespace ctc
