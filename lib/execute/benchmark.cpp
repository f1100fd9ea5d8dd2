#include "execute/benchmark.h"

#include <algorithm>
#include <cmath>

#include "case/synthetic.h"

namespace ctc {
namespace {

// Long enough to hide the clock's cost, and the cold caches after another process's turn.
constexpr double kSecondsInATurn = 0.01;
constexpr double kMostRoundsInATurn = 10'000;
constexpr std::size_t kLeastTurns = 5;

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

// One backend's times.
struct Timer {
  Executor* executor;
  Result check;
  std::size_t rounds = 1;
  std::vector<double> seconds;

  // A call that was rightly rejected passes, and has a reason.
  [[nodiscard]] bool is_timed() const {
    return check.status == Status::pass && check.reason.empty();
  }

  void take_turn(const TestCall& test) {
    if (!is_timed()) return;
    const std::variant<double, Result> turn = executor->time(test, rounds);
    if (const Result* failure = std::get_if<Result>(&turn)) {
      check = *failure;
      return;
    }
    seconds.push_back(std::get<double>(turn));
    rounds = static_cast<std::size_t>(
        std::clamp(std::ceil(kSecondsInATurn / seconds.back()), 1.0, kMostRoundsInATurn));
  }
};

}  // namespace

std::vector<BenchEntry> bench(const BenchShape& size, std::deque<Executor>& executors,
                              const CallFields& fields, Seconds time) {
  const TestCall test(random_batch(size.shape, size.label_length), fields);
  std::vector<Timer> timers;
  for (Executor& executor : executors) {
    Timer& timer = timers.emplace_back(Timer{&executor, executor.run({test}, {}).result});
    if (timer.is_timed() && timer.check.verdict.reference_loss.empty())
      timer.check.reason = "the call is invalid";
    timer.take_turn(test);
    timer.seconds.clear();  // That was the warm-up.
  }
  const Deadline end(time);
  for (std::size_t turn = 0; std::ranges::any_of(timers, &Timer::is_timed); ++turn) {
    if (turn >= kLeastTurns && end.has_passed()) break;
    for (Timer& timer : timers) timer.take_turn(test);
  }
  std::vector<BenchEntry> entries;
  for (const Timer& timer : timers) {
    entries.push_back({timer.check});
    if (timer.is_timed()) entries.back().timing = summarise_times(timer.seconds);
  }
  return entries;
}

}  // namespace ctc
