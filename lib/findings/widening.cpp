#include "findings/widening.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <string_view>

namespace ctc {
namespace {

constexpr std::array kAxisFacts{"frames",       "input_length",  "batch",      "classes",
                                "label_length", "longest_label", "label_width"};
constexpr std::array kProductFacts{"total_frames",  "sample_elements", "frame_elements", "elements",
                                   "sample_states", "states",          "cells"};

// A smaller loss or gap is within the range of every type.
constexpr std::int64_t kLeastExtreme = 16;

bool is_among(const std::string& name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

std::int64_t least_of(const Trigger& trigger, const std::string& name, std::int64_t otherwise = 0) {
  const auto found = trigger.find(name);
  return found == trigger.end() ? otherwise : found->second.min.value_or(otherwise);
}

bool needs(const Trigger& trigger, const char* flag, bool value = true) {
  return trigger.contains(flag) && trigger.at(flag).values == std::vector<FieldValue>{value};
}

void raise_to(Trigger& trigger, const char* name, std::int64_t least) {
  if (least > least_of(trigger, name) && trigger[name].values.empty()) trigger[name].min = least;
}

// Adds what each condition implies: "Tn ≥ 500" for a sample means "T ≥ 500" for its batch.
Trigger with_consequences(Trigger t) {
  if (needs(t, "ragged", false) && t.contains("input_length"))
    t.emplace("frames", t.at("input_length"));
  raise_to(t, "frames", least_of(t, "input_length") + least_of(t, "padded_frames"));
  raise_to(t, "longest_label", least_of(t, "label_length"));
  raise_to(t, "label_width", least_of(t, "longest_label"));
  raise_to(t, "label_width", least_of(t, "label_length") + least_of(t, "label_padding"));
  raise_to(t, "duplicates", least_of(t, "repeats"));
  if (least_of(t, "padded_frames") > 0) t["ragged"].values = {true};
  if (needs(t, "masked_logit")) t["masked_sample"].values = {true};
  if (needs(t, "infeasible")) t["any_infeasible"].values = {true};
  return t;
}

// Adds the consequences, and the summaries: products of sizes, and `log_range`.
Trigger with_all_implied(const Trigger& stated) {
  Trigger t = with_consequences(stated);
  const auto size = [&](const char* name) { return least_of(t, name, 1); };
  const std::int64_t states = 2 * least_of(t, "longest_label") + 1;
  raise_to(t, "total_frames", size("frames") * size("batch"));
  raise_to(t, "sample_elements", size("frames") * size("classes"));
  raise_to(t, "frame_elements", size("batch") * size("classes"));
  raise_to(
      t, "elements",
      std::max({size("total_frames") * size("classes"), size("sample_elements") * size("batch"),
                size("frame_elements") * size("frames")}));
  raise_to(t, "sample_states", size("frames") * states);
  raise_to(t, "states",
           std::max(size("total_frames") * states, size("sample_states") * size("batch")));
  raise_to(t, "cells", size("elements") + size("states"));
  raise_to(t, "log_range",
           needs(t, "masked_sample") || needs(t, "infeasible")
               ? kLargestFact
               : std::max(least_of(t, "loss"), least_of(t, "logit_gap")));
  return t;
}

// Hits at "Tn = 200" and "Tn = 400" suggest any multiple of 200. Small numbers do not.
bool is_one_large_number(const Condition& range) {
  return range.min == range.max && range.min > kSmallSize;
}

Condition hull_of(Condition own, const Condition& other) {
  if (own.values.empty() != other.values.empty()) return {};
  for (const FieldValue& value : other.values) {
    if (std::ranges::count(own.values, value) == 0) own.values.push_back(value);
  }
  if (own.values.size() > 1 && std::holds_alternative<bool>(own.values.front())) return {};
  if (own == other) return own;
  const auto step = [](const Condition& range) {
    return range.min && range.min == range.max ? *range.min : range.multiple_of;
  };
  const bool was_exact = is_one_large_number(own) && is_one_large_number(other);
  const std::int64_t common = std::gcd(step(own), step(other));
  // Any two numbers may share a small factor by chance.
  own.multiple_of = common > (own.multiple_of > 1 ? 1 : kSmallSize) ? common : 1;
  own.min = std::min(own.min, other.min);
  own.max = own.max && other.max && !was_exact ? std::max(own.max, other.max) : std::nullopt;
  return own;
}

// A lower limit that nearly every call meets says nothing.
void drop_idle_limit(const std::string& name, Condition& range) {
  std::int64_t idle = is_among(name, {"frames", "input_length", "batch"}) ? 1 : 0;
  if (is_product(name) || is_among(name, {"classes", "loss", "logit_gap", "logit_peak"}))
    idle = kSmallSize;
  if (name == "log_range") idle = kLeastExtreme - 1;
  if (range.min <= idle && !range.max) range.min.reset();
  if (name == "blank" && range.min > 0 && range.min <= kSmallSize && !range.max) range.min = 1;
}

// A product that neither trigger stated is kept only if no other large size is left: T ≥ 1000 and
// N ≥ 1000 have only a large T·N·C in common.
void drop_needless_summaries(Trigger& both, const Trigger& first, const Trigger& second) {
  const auto is_stated = [&](const std::string& name) {
    return first.contains(name) || second.contains(name);
  };
  const auto is_large = [&](const char* name) { return least_of(both, name) > kSmallSize; };
  const bool has_size = std::ranges::any_of(kAxisFacts, is_large) ||
                        std::ranges::any_of(kProductFacts, [&](auto name) {
                          return is_stated(name) && is_large(name);
                        });
  const bool had_size = std::ranges::any_of(first, [](const auto& entry) {
    return entry.second.min > kSmallSize &&
           (is_product(entry.first) || std::ranges::count(kAxisFacts, entry.first) > 0);
  });
  const std::string stand_in = is_large("elements") ? "elements" : "cells";
  std::erase_if(both, [&](const auto& entry) {
    const std::string& name = entry.first;
    return is_product(name) && !is_stated(name) && (has_size || !had_size || name != stand_in);
  });

  // If one hit has a gap of 100, and another a gap of 5 and a loss of 100, only log_range matters.
  for (const char* name : {"loss", "logit_gap"}) {
    if (least_of(both, name) < least_of(both, "log_range") / 2) both.erase(name);
  }
  if (std::ranges::any_of(both, [](const auto& entry) {
        return entry.first == "any_infeasible" ||
               (entry.first != "log_range" && is_about_range(entry.first));
      }))
    both.erase("log_range");
}

Trigger without_consequences(Trigger both, const Trigger& first, const Trigger& second) {
  for (const char* name : {"label_width", "longest_label", "frames", "duplicates", "ragged",
                           "masked_sample", "any_infeasible"}) {
    if (!both.contains(name)) continue;
    const Condition condition = both.extract(name).mapped();
    const Trigger implied = with_consequences(both);
    const bool is_small_leftover = condition.values.empty() && condition.min <= kSmallSize &&
                                   name != std::string_view("duplicates") &&
                                   !first.contains(name) && !second.contains(name);
    if (!is_small_leftover && !(implied.contains(name) && implied.at(name) == condition))
      both[name] = condition;
  }
  return both;
}

Trigger hull_of(const Trigger& first, const Trigger& second, const Trigger& all_of_second) {
  Trigger both;
  for (const auto& [name, own] : with_all_implied(first)) {
    if (!all_of_second.contains(name)) continue;
    Condition condition = hull_of(own, all_of_second.at(name));
    drop_idle_limit(name, condition);
    if (condition != Condition{}) both[name] = condition;
  }
  drop_needless_summaries(both, first, second);
  return without_consequences(std::move(both), first, second);
}

Trigger widened_at(const Trigger& trigger, const Scene& place) {
  Trigger point = with_all_implied(trigger);
  for (auto& [name, condition] : point) {
    const FieldValue value = fact_value(name, place).value_or(0);
    if (satisfies(name, value, condition)) continue;
    if (condition.values.empty()) {
      condition = {.min = std::get<std::int64_t>(value), .max = std::get<std::int64_t>(value)};
    } else {
      condition.values = {value};
    }
  }
  return hull_of(trigger, {}, point);
}

// Of the samples that miss the trigger, the one that misses the fewest conditions.
std::size_t nearest_miss(const Trigger& trigger, const Scene& hit) {
  std::pair<std::ptrdiff_t, std::size_t> best{PTRDIFF_MAX, 0};
  for (std::size_t n = 0; n < hit.problem.shape.batch; ++n) {
    const std::ptrdiff_t misses = std::ranges::count_if(
        trigger, [&](const auto& entry) { return !meets(hit.at(n), {entry}); });
    if (misses > 0) best = std::min(best, {misses, n});
  }
  return best.second;
}

}  // namespace

Trigger reach_of(Trigger trigger) {
  for (const char* name : {"loss", "logit_gap", "logit_peak", "log_range"}) {
    if (trigger.contains(name) && trigger[name].min < kLargestFact)
      trigger[name].min = least_of(trigger, name) * 3 / 4;
  }
  return trigger;
}

Trigger defining_part(Trigger trigger) {
  const auto drop_unless_above = [&](const char* name, std::int64_t small) {
    if (trigger.contains(name) && !trigger[name].max && least_of(trigger, name) <= small)
      trigger.erase(name);
  };
  drop_unless_above("input_length", kSmallSize + 2 * least_of(trigger, "label_length"));
  drop_unless_above("label_length", kSmallSize);
  drop_unless_above("classes", kSmallSize);
  return trigger;
}

Trigger widened(const Trigger& trigger, const Trigger& other) {
  return trigger == other ? trigger : hull_of(trigger, other, with_all_implied(other));
}

Trigger widened(Trigger trigger, const Scene& hit, std::size_t wrong_samples) {
  const std::size_t batch = hit.problem.shape.batch;
  if (!meets(hit, trigger))
    trigger =
        widened_at(trigger, hit.sample || batch == 0 ? hit : hit.at(nearest_miss(trigger, hit)));
  if (!hit.sample || wrong_samples < 2) return trigger;
  std::size_t covered = 0;
  for (std::size_t n = 0; n < batch; ++n) covered += meets(hit.at(n), trigger) ? 1 : 0;
  return covered < wrong_samples ? widened_at(trigger, hit.at(nearest_miss(trigger, hit)))
                                 : trigger;
}

bool share_a_rare_condition(const Trigger& first, const Trigger& second) {
  const Trigger all_of_first = with_all_implied(first);
  const Trigger all_of_second = with_all_implied(second);
  return std::ranges::any_of(all_of_first, [&](const auto& entry) {
    const auto& [name, own] = entry;
    if (!all_of_second.contains(name) || (!first.contains(name) && !second.contains(name)))
      return false;
    const Condition& other = all_of_second.at(name);
    if (!own.values.empty())
      return is_among(name, {"masked_sample", "non_finite_padding", "any_infeasible", "certain"});
    if (own.max && own.max == other.max) return true;
    const auto [low, high] = std::minmax({own.min.value_or(0), other.min.value_or(0)});
    if (is_among(name, {"repeats", "duplicates"})) return low > 0;
    return low > kSmallSize && high / 4 <= low;
  });
}

bool is_product(const std::string& fact) { return std::ranges::count(kProductFacts, fact) > 0; }

bool is_about_range(const std::string& fact) {
  return is_among(
      fact, {"loss", "logit_gap", "log_range", "masked_logit", "masked_sample", "infeasible"});
}

bool is_about_range(const Trigger& trigger) {
  return std::ranges::any_of(trigger,
                             [](const auto& entry) { return is_about_range(entry.first); });
}

}  // namespace ctc
