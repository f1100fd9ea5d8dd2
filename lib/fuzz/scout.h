#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <memory>

#include "fuzz/coverage.h"
#include "fuzz/edits.h"
#include "fuzz/lab.h"
#include "fuzz/plan.h"
#include "judge/summary.h"

namespace ctc {

// One call of a campaign, from which it can be made again.
struct Step {
  std::uint64_t index = 0;
  bool alone = false;  // One sample of the case, as a batch of its own.
};

[[nodiscard]] Specimen specimen_for(Generated generated, Step step, const BackendInfo& info,
                                    const CallFields& pinned);

// The calls that a worker made before some other. The storage is shared, and only ever added to.
struct History {
  std::shared_ptr<const std::vector<Step>> steps;
  std::size_t length = 0;
};

// A call with a finding, new or known.
struct Hit {
  std::size_t backend;
  Step step;
  Observation seen;
  History history;
  bool hurried = false;  // It had only brief patience, so a timeout proves nothing.
};

// What came of some cases.
struct Harvest {
  Summary summary;  // Of the calls that are not hits.
  std::vector<Hit> hits;
  std::vector<Result> failed_starts;
  std::vector<Coverage> coverage;  // For each backend.
  std::vector<Requirement> requirements;
  std::map<std::string, std::size_t> reached;
};

// Generates, runs and judges cases on workers of its own. One for each job.
class Scout {
 public:
  // `hurry` is shared: once one call has hung, more will, and the scouts stop waiting long.
  Scout(const Plan& plan, const Generator& generator, std::atomic<bool>& hurry);

  [[nodiscard]] std::vector<BackendStatus> backends() const;
  [[nodiscard]] Harvest explore(Range indices);

 private:
  struct Post {
    Post(const BackendSpec& spec, const Rules& rules) : bed(spec, rules) {}

    Testbed bed;
    std::shared_ptr<std::vector<Step>> log;  // Of the long-lived worker.
    std::size_t calls = 0;
  };
  struct Probe;

  void run_probes(std::size_t backend, std::vector<Probe>& probes, Harvest& harvest);
  [[nodiscard]] Hit judge_probe(std::size_t backend, const Probe& probe, const Outcome& outcome,
                                const Outcome& previous);
  void record(Hit hit, Harvest& harvest);

  const Plan& plan_;
  const Generator& generator_;
  std::atomic<bool>& hurry_;
  std::deque<Post> posts_;
};

}  // namespace ctc
