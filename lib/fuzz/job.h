#pragma once

#include <deque>
#include <span>

#include "fuzz/plan.h"
#include "generate/edits.h"

namespace ctc {

// The trigger of a bug that costs a backend its worker. Calls that meet it are left out.
struct Avoidance {
  std::size_t backend;
  Trigger trigger;
};

[[nodiscard]] bool is_avoided(std::span<const Avoidance> avoided, std::size_t backend,
                              const Observation& seen);

// What came of one case on one backend.
struct CaseRun {
  std::uint64_t index;
  std::size_t backend;
  Observation whole;
  std::optional<Style> style;
  std::optional<Observation> alone;  // One of its samples as a batch of its own, if that failed.
};

struct ChunkResult {
  std::vector<CaseRun> runs;  // In the order of the cases.
  std::vector<Result> incidents;
};

// Generates, runs and judges cases on workers of its own.
class Job {
 public:
  // `generators` and `timeouts` have an entry for each backend, though `generators` may be filled
  // later, before the job runs. `timeouts` tells a later job how long a first call takes.
  Job(const Plan& plan, const std::deque<Generator>& generators,
      const std::vector<Timeouts>& timeouts, const Deadline& deadline);
  // A helper, which takes turns with `first` on its workers.
  explicit Job(Job* first);

  // Takes its place in the workers' queues, so that they get the cases in order.
  void queue_up();
  // Lets the helpers have the workers, which it may have kept since its last call.
  void give_way();

  [[nodiscard]] std::deque<Executor>& executors() { return executors_; }

  // How many indices to ask for: about a quarter of a second's work, at its pace so far.
  [[nodiscard]] std::size_t chunk_size() const { return chunk_cases_ * plan_.shard.count; }

  // Cases that the deadline cuts off are left out.
  [[nodiscard]] ChunkResult run(Range indices, const Deadline& deadline,
                                std::span<const Avoidance> avoided);

  // The call that has this id in an observation's history.
  [[nodiscard]] TestCall call_with_id(std::size_t backend, std::uint64_t id) const;

 private:
  using Cases = std::vector<std::pair<std::uint64_t, Generated>>;  // With their indices.

  void run_on(std::size_t backend, const Cases& cases, std::span<const Avoidance> avoided,
              std::vector<CaseRun>& runs);
  [[nodiscard]] Generated fitted(std::size_t backend, std::uint64_t index, Generated made) const;

  const Plan& plan_;
  const std::deque<Generator>& generators_;
  std::deque<Executor> executors_;  // One for each backend.
  std::size_t chunk_cases_ = 1;
  bool takes_turns_ = false;
};

}  // namespace ctc
