#include "reduce/refutation.h"

#include <algorithm>
#include <bit>
#include <set>

#include "findings/widening.h"
#include "generate/edits.h"
#include "reduce/breakers.h"

namespace ctc {
namespace {

// Like the shrinker's, the budget counts work, so that the result repeats.
constexpr std::size_t kMostProbes = 600;
constexpr std::size_t kMostProbedCells = 600'000'000;
// Past this, a limit is found only to one part in 64, and stated on the safe side.
constexpr std::size_t kCostlyCells = 2'000'000;
constexpr std::size_t kRoomyCells = 200'000;  // Up to here, a case may grow many times over.
constexpr std::size_t kLarge = kSmallSize + 1;

// The facts that limit each dimension, its own first.
std::vector<const char*> facts_along(Dimension dimension) {
  switch (dimension) {
    case Dimension::labels: return {"label_length", "longest_label", "label_width"};
    case Dimension::classes: return {"classes"};
    case Dimension::batch: return {"batch"};
    default: return {"input_length", "frames"};
  }
}

std::vector<std::size_t> prime_factors(std::size_t number) {
  std::vector<std::size_t> primes;
  for (std::size_t factor = 2; number > 1; ++factor) {
    if (number % factor == 0) primes.push_back(factor);
    while (number % factor == 0) number /= factor;
  }
  return primes;
}

Example resized(Example example, Dimension dimension, std::size_t size) {
  resize(example, dimension, size);
  return example;
}

class Refuter {
 public:
  Refuter(Trigger& trigger, const Experiments& experiments, const CallFails& still_fails,
          const std::function<bool()>& must_stop)
      : trigger_(trigger),
        experiments_(experiments),
        still_fails_(still_fails),
        must_stop_(must_stop) {}

  bool run() {
    // First, since the caller needs a few hits of this bug before it can tell it from others.
    Example ordinary = varied(0);
    const std::size_t cells = smallest_.problem().cells();
    for (const Dimension dimension : kDimensions) try_next_size(dimension);
    examine(smallest_, /*only_large=*/true);
    find_product();
    if (smallest_.problem().cells() < cells / 2) ordinary = varied(0);
    examine(ordinary, false);
    try_fields(ordinary);
    if (smallest_.problem().cells() <= kRoomyCells) examine(varied(1), false);
    try_labels_from_zero();
    return !exhausted_;
  }

 private:
  template <class Use>
  auto with_scene(const Example& e, Use use) const {
    const Call call = resolve_call(e.test.fields, experiments_.conventions().usual_call);
    return use(Scene(e.test.reference(call.dtype), call, experiments_.scene().path).at(e.sample));
  }
  [[nodiscard]] bool is_covered(const Example& e) const {
    return with_scene(e, [&](const Scene& scene) { return meets(scene, trigger_); });
  }
  [[nodiscard]] Condition condition(const std::string& name) const {
    return trigger_.contains(name) ? trigger_.at(name) : Condition{};
  }
  [[nodiscard]] std::size_t least(const std::string& name) const {
    return static_cast<std::size_t>(std::max<std::int64_t>(0, condition(name).min.value_or(0)));
  }

  // Makes the call. If the bug shows, the trigger is widened to cover it.
  bool fails(const Example& e) {
    const auto is_kept = [&](const auto& field) {
      return e.test.fields.contains(field.first) && e.test.fields.at(field.first) == field.second;
    };
    if (!std::ranges::all_of(experiments_.pinned(), is_kept) ||
        with_scene(e, [](const Scene& scene) { return scene.broken_rule.has_value(); }))
      return false;
    cells_ += e.problem().cells();
    exhausted_ = exhausted_ || ++probes_ > kMostProbes || cells_ > kMostProbedCells || must_stop_();
    const std::optional<Culprit> culprit = exhausted_ ? std::nullopt : still_fails_(e.test);
    if (!culprit) return false;
    trigger_ = with_scene(e, [&](const Scene& scene) {
      return widened(trigger_, scene.at(culprit->sample), culprit->samples);
    });
    return true;
  }

  // Applies the breaker to each sample that meets the trigger, unless the batch is large. True if
  // none meets it afterwards.
  bool break_other_samples(Example& e, const Breaker& breaker, std::size_t value) const {
    const std::size_t own = e.sample;
    const std::size_t batch = e.problem().shape.batch;
    for (std::size_t n = 0; n < batch && batch <= kSmallSize; ++n) {
      e.sample = n;
      if (n < e.problem().shape.batch && is_covered(e)) breaker(e, value);
    }
    e.sample = std::min(own, e.problem().shape.batch - 1);
    return !with_scene(e, [&](const Scene& scene) { return meets(scene.at({}), trigger_); });
  }

  // True if the broken example lies outside the trigger and fails all the same. It then replaces
  // `base`, if it is smaller.
  bool refutes(Example& base, const Breaker& breaker, std::size_t value) {
    if (exhausted_) return false;
    Example e = base;
    breaker(e, value);
    const Trigger before = trigger_;
    if (is_covered(e) || !fails(e)) return false;
    // It may have failed only for another sample, which still meets the trigger.
    if (trigger_ == before && (!break_other_samples(e, breaker, value) || !fails(e))) return false;
    if (trigger_ == before) return false;
    if (e.problem().cells() < base.problem().cells()) base = std::move(e);
    return true;
  }

  // The smallest example, with each variation that neither breaks the trigger nor hides the bug.
  Example varied(std::size_t round) {
    for (const bool one_by_one : {false, true}) {
      Example all = smallest_;
      for (const auto& vary : variations(round)) {
        Example next = all;
        vary(next);
        if (is_covered(next) && (!one_by_one || fails(next))) all = std::move(next);
      }
      if (one_by_one || fails(all)) return all;
    }
    return smallest_;
  }

  // A large size may be the only one that fails, or the first of some multiples.
  void try_next_size(Dimension dimension) {
    const char* name = facts_along(dimension).front();
    const std::size_t size = size_along(smallest_, dimension);
    if (size < kLarge || least(name) != size || condition(name).max) return;
    // An error that sets in gradually may come and go near its limit, so one pass is not enough.
    if (!fails(resized(smallest_, dimension, size + 1)) &&
        !fails(resized(smallest_, dimension, size + size / 8 * 2)) && !exhausted_)
      trigger_[name].max = static_cast<std::int64_t>(size);
  }

  // Tries each condition once, also those that widening puts in the place of others.
  void examine(Example& base, bool only_large) {
    for (std::set<std::string> done; !exhausted_;) {
      const auto next = std::ranges::find_if(
          trigger_, [&](const auto& entry) { return !done.contains(entry.first); });
      if (next == trigger_.end()) return;
      const std::string name = *done.insert(next->first).first;
      if (only_large && least(name) < kLarge) continue;
      for (const Breaker& breaker : breakers_of(name)) {
        if (!condition(name).values.empty()) refutes(base, breaker, 0);
        try_above(base, name, breaker);
        try_between_multiples(base, name, breaker);
        try_below(base, name, breaker);
      }
    }
  }
  void examine(Example&& base, bool only_large) { examine(base, only_large); }

  void try_above(Example& base, const std::string& name, const Breaker& breaker) {
    constexpr int kMostSteps = 3;  // A limit that keeps giving way is none.
    for (int steps = 0; condition(name).max; ++steps) {
      if (steps == kMostSteps) return drop_upper_limit(name);
      const auto most = static_cast<std::size_t>(std::max<std::int64_t>(-1, *condition(name).max));
      std::vector<std::size_t> values{most + 1, most + 2, 2 * most + 6};
      if (most + 1 > kLarge)
        values = {most + 1,    most + 2, most + 8, 2 * most, 3 * most, most + std::bit_floor(most),
                  2 * most + 1};
      if (std::ranges::none_of(values, [&](std::size_t v) { return refutes(base, breaker, v); }))
        return;
      if (condition(name).max > static_cast<std::int64_t>(most + 2)) return drop_upper_limit(name);
    }
  }

  void drop_upper_limit(const std::string& name) {
    if (!trigger_.contains(name)) return;
    trigger_[name].max.reset();
    if (trigger_[name] == Condition{}) trigger_.erase(name);
  }

  void try_between_multiples(Example& base, const std::string& name, const Breaker& breaker) {
    for (bool refuted = true; refuted;) {
      const auto step = static_cast<std::size_t>(condition(name).multiple_of);
      refuted = std::ranges::any_of(prime_factors(step), [&](std::size_t prime) {
        return refutes(base, breaker, least(name) + step / prime);
      });
      refuted = refuted && static_cast<std::size_t>(condition(name).multiple_of) < step;
    }
  }

  void try_below(Example& base, const std::string& name, const Breaker& breaker) {
    for (std::size_t before = SIZE_MAX; least(name) > 0 && least(name) < before;) {
      before = least(name);
      const auto step = static_cast<std::size_t>(condition(name).multiple_of);
      std::vector<std::size_t> values{before - std::min(before, step)};
      // Not every size above a limit need fail: it may be only the odd ones.
      if (before >= kLarge && step == 1) values.insert(values.end(), {before / 2 + 1, before - 2});
      if (std::ranges::none_of(values, [&](std::size_t v) { return refutes(base, breaker, v); }) ||
          bisect(base, name, breaker))
        return;
    }
  }

  // True if it stopped short, and left the limit just above a size that passed.
  bool bisect(Example& base, const std::string& name, const Breaker& breaker) {
    const auto step = static_cast<std::size_t>(condition(name).multiple_of);
    std::size_t passing = 0;
    // Limits lie at or just past powers of two, and small calls are cheap.
    std::vector<std::size_t> guesses{std::bit_floor(least(name)) + 1, std::bit_floor(least(name)),
                                     2, 1};
    for (std::size_t failing = least(name); failing > passing + step && !exhausted_;) {
      if (guesses.empty() && failing - passing <= failing / 64 &&
          base.problem().cells() > kCostlyCells) {
        trigger_[name].min = static_cast<std::int64_t>(passing + 1);
        return true;
      }
      std::size_t value = (passing + failing) / 2 / step * step;
      if (!guesses.empty()) {
        value = guesses.back();
        guesses.pop_back();
        if (value <= passing || value >= failing || value % step != 0) continue;
      }
      if (value <= passing) break;
      if (refutes(base, breaker, value)) {
        failing = std::min(value, least(name));
      } else {
        passing = value;
      }
    }
    return false;
  }

  // The trigger's lower limit on the dimension; 0 if it also has an upper one, or needs multiples.
  [[nodiscard]] std::size_t limit_along(Dimension dimension) const {
    std::size_t limit = 0;
    for (const char* name : facts_along(dimension)) {
      if (condition(name).max || condition(name).multiple_of > 1) return 0;
      limit = std::max(limit, least(name));
    }
    return std::min(limit, size_along(smallest_, dimension));
  }

  // The smallest example with two sizes changed; nothing if that takes a change to a third.
  [[nodiscard]] std::optional<Example> traded(Dimension less, std::size_t fewer, Dimension more,
                                              std::size_t size) const {
    Example e = resized(resized(smallest_, less, fewer), more, size);
    const bool is_clean = std::ranges::all_of(kDimensions, [&](Dimension other) {
      return other == more ||
             size_along(e, other) <= (other == less ? fewer : size_along(smallest_, other));
    });
    return is_clean ? std::optional(std::move(e)) : std::nullopt;
  }

  // If less of one size and more of another still fails, the limit is on their product.
  void find_product() {
    std::vector<Dimension> large;
    std::ranges::copy_if(kDimensions, std::back_inserter(large),
                         [&](Dimension dimension) { return limit_along(dimension) >= kLarge; });
    if (large.empty()) return;
    std::ranges::stable_sort(large, std::greater{},
                             [&](Dimension d) { return size_along(smallest_, d); });
    std::map<Dimension, std::size_t> limits;
    for (const Dimension dimension : large) limits[dimension] = limit_along(dimension);
    std::set<Dimension> factors;
    for (const Dimension less : large) {
      for (const Dimension more : kDimensions) {
        if (more == less || (factors.contains(less) && factors.contains(more))) continue;
        const std::optional<Example> e = traded(less, size_along(smallest_, less) * 3 / 4, more,
                                                size_along(smallest_, more) * 3 / 2 + 1);
        if (e && fails(*e)) factors.insert({less, more});
      }
    }
    if (factors.empty()) return find_sum(large.front());
    const Dimension finest =
        *std::ranges::find_if(large, [&](Dimension d) { return factors.contains(d); });
    const std::size_t passing = limits.at(finest) - 1;
    const Product& product = product_of({factors.begin(), factors.end()});
    replace_by(product, product.value_at(resized(smallest_, finest, passing)) + 1);
  }

  // Looks for a limit on a sum, such as a kernel that is chosen by 2T + 3N: far more of a second
  // size makes up for a little less of the first. If that size fails on its own, it is another bug.
  void find_sum(Dimension less) {
    if (smallest_.problem().cells() > kRoomyCells) return;
    const std::size_t fewer = size_along(smallest_, less) * 7 / 8;
    const Example reduced = resized(smallest_, less, fewer);
    const Trigger before = trigger_;
    for (const Dimension more : kDimensions) {
      for (std::size_t size = 4 * size_along(smallest_, more) + 4; more != less && size <= 2048;
           size *= 4) {
        const std::size_t growth = size / std::max<std::size_t>(1, size_along(smallest_, more));
        if (reduced.problem().cells() * growth > kCostlyCells) break;
        const Example both = resized(reduced, more, size);
        if (both.problem().cells() > kCostlyCells) break;
        if (size_along(both, less) > fewer || !fails(both)) continue;
        const Example alone = resized(both, less, less == Dimension::classes ? 3 : 1);
        const bool is_another_bug = fails(alone);
        trigger_ = before;
        if (is_another_bug || size_along(alone, more) < size) break;
        // A third size may do it with still less.
        return replace_by(product_of({}),
                          std::min(alone.problem().cells(), reduced.problem().cells()) / 2);
      }
    }
  }

  void replace_by(const Product& product, std::size_t limit) {
    for (const Dimension factor : product.factors) {
      for (const char* name : facts_along(factor)) {
        if (!condition(name).max) trigger_.erase(name);
      }
    }
    std::erase_if(trigger_, [](const auto& entry) { return is_product(entry.first); });
    if (limit - std::bit_floor(limit) <= limit / 16) limit = std::bit_floor(limit);
    trigger_[product.fact].min = static_cast<std::int64_t>(limit);
  }

  // A bug that needs two ids far apart needs one class less once the blank is out of their way.
  void try_labels_from_zero() {
    if (least("classes") < kLarge || smallest_.problem().blank != 0) return;
    Example e = smallest_;
    Problem& problem = e.edit_problem();
    const std::set<std::int64_t> used = used_classes(problem);
    std::int64_t unused = 1;
    while (used.contains(unused)) ++unused;
    if (!problem.has_class(unused)) return;
    swap_classes(problem, 0, unused);
    if (erase_classes(problem, {0, 1}) && !is_covered(e)) fails(e);
  }

  void try_fields(Example& base) {
    // A wider type needs larger inputs before it runs out of range or of digits.
    std::size_t further = trigger_.contains("certain") ? 3 : 1;
    if (is_about_range(trigger_)) further = 16;
    for (const auto& field : experiments_.free_fields()) {
      const std::string& name = field.first;
      for (const FieldValue& value : field.second) {
        const auto set = [&](Example& e, std::size_t factor) {
          e.test.fields[name] = value;
          scale_inputs(e.edit_problem(), static_cast<double>(factor));
        };
        Example e = base;
        if (trigger_.contains(name) && !refutes(e, set, 1) && name == "dtype" && further > 1)
          refutes(e, set, further);
      }
      const auto is_allowed = [&](const FieldValue& value) {
        return std::ranges::count(condition(name).values, value) > 0;
      };
      if (std::ranges::all_of(field.second, is_allowed)) trigger_.erase(name);
    }
  }

  Trigger& trigger_;
  const Experiments& experiments_;
  const CallFails& still_fails_;
  const std::function<bool()>& must_stop_;
  Example smallest_{experiments_.test(), experiments_.scene().sample.value(),
                    experiments_.pinned().contains("label_width")};
  std::size_t probes_ = 0;
  std::size_t cells_ = 0;
  bool exhausted_ = false;
};

}  // namespace

bool refute(Trigger& trigger, const Experiments& experiments, const CallFails& still_fails,
            const std::function<bool()>& must_stop) {
  const Scene& scene = experiments.scene();
  if (scene.broken_rule || scene.problem.shape.size() == 0) return true;
  return Refuter(trigger, experiments, still_fails, must_stop).run();
}

}  // namespace ctc
