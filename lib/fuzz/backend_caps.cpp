#include "fuzz/backend_caps.h"

#include <algorithm>
#include <bit>

#include "case/synthetic.h"

namespace ctc {
namespace {

// A small share of the campaign, and too short to be taken for a hang.
Seconds time_for_a_case(const Plan& plan) {
  return std::min(std::max(*plan.time / 60, Seconds(0.25)), plan.rules.timeouts.call / 4);
}

// Nothing if the backend gives no values.
std::optional<Seconds> time_call(Executor& executor, const Extent& extent, const Plan& plan) {
  const Problem problem = random_batch(extent.shape, extent.label_length);
  const TestCall test(problem, fit_to_backend({}, *executor.backend().info, plan.pinned));
  const auto start = std::chrono::steady_clock::now();
  const Observation seen = executor.run({test}, {});
  if (seen.result.values != Values::compared) return std::nullopt;
  return std::chrono::steady_clock::now() - start;
}

// Calls that grow in one measure, and the size from which that needs no cap.
struct Ladder {
  Measure measure;
  std::array<Extent, 3> steps;
  std::size_t unbounded_from;
};

// An interpreter pays for each frame of each sample, and a loop over states for each cell.
constexpr std::array<Ladder, 2> kLadders{
    {{Measure::total_frames, {{{{16, 2, 4}, 1}, {{64, 4, 4}, 1}, {{256, 8, 4}, 1}}}, 1U << 17U},
     {Measure::cells,
      {{{{16, 1, 200}, 7}, {{64, 1, 400}, 30}, {{256, 1, 1000}, 100}}},
      1U << 21U}}};

// Nothing if some call gives no values, or if even the smallest takes longer than a case may.
std::optional<Caps> timed_caps(const Plan& plan, Executor& executor, const Caps& limits) {
  // A slow call is made again, since the first with a shape may have compiled.
  const auto time = [&](const Extent& extent, Seconds slow) -> std::optional<Seconds> {
    const std::optional<Seconds> first = time_call(executor, extent, plan);
    if (!first || *first < slow) return first;
    return std::min(*first, time_call(executor, extent, plan).value_or(*first));
  };
  const std::optional<Seconds> least = time({{2, 1, 3}, 1}, Seconds(0));
  const Seconds affordable = time_for_a_case(plan);
  if (!least || *least > affordable) return std::nullopt;
  const Seconds slow = *least + std::max(*least / 2, Seconds(0.02));
  Caps caps;
  double for_a_frame = 0;
  for (const Ladder& ladder : kLadders) {
    double for_a_unit = 0;
    for (const Extent& step : ladder.steps) {
      const Extent extent = cut_to(limits, step);
      const Seconds for_frames(for_a_frame *
                               static_cast<double>(extent.measure(Measure::total_frames)));
      const std::optional<Seconds> took = time(extent, slow + for_frames);
      if (!took) return std::nullopt;
      for_a_unit = std::max((*took - *least - for_frames).count(), 1e-9) /
                   static_cast<double>(extent.measure(ladder.measure));
      if (*took >= slow + 2 * for_frames) break;
    }
    if (ladder.measure == Measure::total_frames) for_a_frame = for_a_unit;
    const double most = affordable.count() / for_a_unit;
    if (most < static_cast<double>(ladder.unbounded_from)) {
      const std::size_t floor = ladder.steps.front().measure(ladder.measure);
      caps[ladder.measure] = std::bit_floor(std::max(static_cast<std::size_t>(most), floor));
    }
  }
  return caps;
}

Caps affordable_caps(const Plan& plan, Executor& executor, const Caps& limits) {
  const std::optional<Pace> pace = executor.backend().info->pace;
  if (!pace || plan.profile != Profile::standard) return {};
  Caps declared = caps_named(pace->caps);
  if (limits.contains(Measure::total_frames)) declared.erase(Measure::thin_frames);
  if (pace->is_guess && plan.time && !plan.cases && plan.shard.count == 1) {
    std::optional<Caps> timed = timed_caps(plan, executor, limits);
    // A history can only name generated cases, so the worker that made these calls must go.
    executor.pool().replace_shared_worker();
    if (timed) {
      timed->insert(declared.extract(Measure::thin_frames));
      return *timed;
    }
  }
  return declared;
}

}  // namespace

Caps caps_for(const Plan& plan, Executor& executor) {
  Caps caps = plan.caps;
  caps.merge(caps_of(plan.profile));
  if (!executor.backend().info) return caps;
  caps = tighter_of(caps, caps_named(executor.backend().info->conventions.largest));
  const bool caps_a_product = plan.caps.lower_bound(Measure::total_frames) != plan.caps.end();
  return caps_a_product ? caps : tighter_of(caps, affordable_caps(plan, executor, caps));
}

}  // namespace ctc
