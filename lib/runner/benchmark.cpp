#include "runner/benchmark.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "case/input_kinds.h"
#include "case/synthetic.h"

namespace ctc {
namespace {

// Long enough to hide the clock's cost, and the cold caches after another process's turn.
constexpr double kSecondsInATurn = 0.01;
constexpr double kMostRoundsInATurn = 10'000;
constexpr std::size_t kLeastTurns = 5;

class Contestant {
 public:
  Contestant(Testbed& bed, const Problem& problem, const CallFields& fields)
      : bed_(bed),
        reference_(as_received(problem, bed.resolve(fields).dtype), bed.oracle()),
        trial_{&reference_, fields} {
    if (const std::optional<Result> refusal = bed.refuse(trial_)) {
      check_ = *refusal;
    } else if (bed.is_invalid(trial_)) {
      check_ = bed.assess(trial_, bed.run_fresh(trial_));
      if (check_.status == Status::pass && check_.reason.empty())
        check_.reason = "the call is invalid";
    } else {
      check_ = bed.assess(trial_, bed.run_shared(trial_));
    }
    // A call that was rightly rejected passes, and has a reason.
    in_race_ = check_.status == Status::pass && check_.reason.empty();
    take_turn();
    seconds_.clear();  // That was the warm-up.
  }

  void take_turn() {
    if (!in_race_) return;
    Request request = trial_.request();
    request.timed_rounds = rounds_;
    const Outcome outcome = std::move(bed_.pool().run_some(std::array{request}).front());
    if (outcome.reply.ending != Ending::returned || !outcome.reply.seconds ||
        !outcome.memory_faults.empty()) {
      check_ = bed_.assess(trial_, outcome);
      if (check_.status == Status::pass) check_.reason = "it gave no time";
      in_race_ = false;
      return;
    }
    seconds_.push_back(*outcome.reply.seconds);
    rounds_ = static_cast<std::size_t>(
        std::clamp(std::ceil(kSecondsInATurn / seconds_.back()), 1.0, kMostRoundsInATurn));
  }

  [[nodiscard]] bool in_race() const { return in_race_; }
  [[nodiscard]] BenchEntry entry() const {
    return {check_, in_race_ ? std::optional(summarise_times(seconds_)) : std::nullopt};
  }

 private:
  Testbed& bed_;
  Reference reference_;
  Trial trial_;
  Result check_;
  bool in_race_ = false;
  std::size_t rounds_ = 1;
  std::vector<double> seconds_;
};

}  // namespace

Timing summarise_times(std::vector<double> seconds) {
  std::ranges::sort(seconds);
  const auto quantile = [&](double share) {
    const double at = share * static_cast<double>(seconds.size() - 1);
    const auto below = static_cast<std::size_t>(at);
    return std::lerp(seconds[below], seconds[std::min(below + 1, seconds.size() - 1)],
                     at - std::floor(at));
  };
  return {quantile(0.5), quantile(0.25), quantile(0.75), seconds.size()};
}

std::vector<BenchEntry> bench(const BenchShape& size, std::deque<Testbed>& beds,
                              const CallFields& fields, Seconds time) {
  const Problem problem = random_batch(size.shape, size.label_length);
  std::deque<Contestant> contestants;
  for (Testbed& bed : beds) contestants.emplace_back(bed, problem, fields);
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t turn = 0; std::ranges::any_of(contestants, &Contestant::in_race); ++turn) {
    if (turn >= kLeastTurns && std::chrono::steady_clock::now() - start > time) break;
    for (Contestant& contestant : contestants) contestant.take_turn();
  }
  std::vector<BenchEntry> entries;
  std::ranges::transform(contestants, std::back_inserter(entries), &Contestant::entry);
  return entries;
}

}  // namespace ctc
