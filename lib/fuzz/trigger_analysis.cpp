#include "fuzz/trigger_analysis.h"

#include <algorithm>
#include <cmath>

#include "case/recipe.h"
#include "fuzz/edits.h"
#include "worker/signals.h"

namespace ctc {
namespace {

// Sizes and logits above these are no accident of where shrinking stopped.
constexpr std::int64_t kSmallSize = 7;
constexpr std::int64_t kSmallLogit = 7;

enum class Effect { cures, persists, unknown };

class Analyst {
 public:
  Analyst(Lab& lab, const Lab::Conditions& conditions, const Search& shrunk,
          const CallFields& pinned)
      : lab_(lab),
        conditions_(conditions),
        sequence_(shrunk.best()),
        seen_(shrunk.observation()),
        problem_(sequence_.back().problem),
        pinned_(pinned),
        scene_(seen_.scene_of_a_sample()) {}

  Analysis run() {
    if (seen_.symptom->invalid_call) {
      require("invalid");
      flip_fields();
      return analysis_;
    }
    note_options();
    flip_fields();
    if (problem_.shape.size() == 0) {
      trigger()[problem_.shape.batch == 0 ? "batch" : "frames"].max = 0;
      return analysis_;
    }
    if (needs_only_infeasibility() || needs_only_a_large_loss()) return analysis_;
    note_sizes();
    note_logits();
    flip_blank();
    flip_sizes();
    flip_label();
    return analysis_;
  }

 private:
  Trigger& trigger() { return analysis_.trigger; }
  [[nodiscard]] FieldValue fact(const std::string& name) const {
    return fact_value(name, scene_).value_or(0);
  }
  [[nodiscard]] std::int64_t number(const std::string& name) const {
    return std::get<std::int64_t>(fact(name));
  }
  void require(const std::string& name) { trigger()[name].values = {fact(name)}; }
  void require_above(const std::string& name, std::int64_t usual) {
    if (number(name) > usual) trigger()[name].min = number(name);
  }
  void note_unneeded(Effect effect, const std::string& what) {
    if (effect == Effect::persists) analysis_.unneeded.push_back(what);
  }

  // Tidy logits can hide a fault by symmetry, so a cure must hold with noise added too.
  template <class Change>
  Effect flip(Change change) {
    if (pending_signal() != 0) return Effect::unknown;
    Sequence candidate = sequence_;
    change(candidate.back());
    for (std::uint64_t round = 0;; ++round) {
      const Observation seen = lab_.observe(candidate, conditions_);
      if (seen.symptom && seen.symptom->explains(*seen_.symptom)) return Effect::persists;
      if (!seen.result.ran() || (seen.symptom && !seen_.symptom->explains(*seen.symptom)))
        return Effect::unknown;
      if (round == (problem_.cells() < 100'000 ? 2 : 0)) return Effect::cures;
      std::vector<double>& input = candidate.back().problem.input;
      for (std::size_t i = 0; i < input.size(); ++i) input[i] += recipe_normal(round, i) / 2;
    }
  }

  template <class Change>
  Effect flip_problem(Change change) {
    return flip([&](Specimen& s) {
      const std::size_t longest = s.problem.longest_label();
      change(s.problem);
      if (s.fields.contains("label_width")) {
        std::get<std::int64_t>(s.fields["label_width"]) +=
            static_cast<std::int64_t>(s.problem.longest_label() - longest);
      }
    });
  }

  void note_options() {
    if (fact("input") != FieldValue("logits")) require("input");
    if (problem_.zero_infinity) require("zero_infinity");
    if (problem_.reduction == Reduction::mean) require("reduction");
    if (problem_.reduction == Reduction::sum) trigger()["reduction"].values = {"sum", "mean"};
    if (!problem_.grad_output.empty() && problem_.shape.batch == 1)
      trigger()["upstream"].values = {"zero", "negative", "positive"};
  }

  // Whether the fault also shows with another sample altogether, and the same options.
  Effect flip_to_sample(std::size_t frames, const Label& label, double gap) {
    return flip_problem([&](Problem& p) { replace_with_plain_sample(p, frames, label, gap); });
  }

  // A sample can be infeasible through its length, a repeat, a mask or having no frames.
  bool needs_only_infeasibility() {
    if (fact("infeasible") == FieldValue(false) ||
        flip_to_sample(1, {1, 2}, 0) != Effect::persists ||
        flip_to_sample(3, {1, 2}, 0) != Effect::cures) {
      return false;
    }
    require("infeasible");
    return true;
  }

  // A loss can be large through one wide gap, or through many frames.
  bool needs_only_a_large_loss() {
    constexpr std::int64_t kGap = 4;
    const std::int64_t loss = number("loss");
    if (loss <= kSmallLogit || loss > 100'000 || number("input_length") > 1 ||
        problem_.shape.batch > 1 || flip_to_sample(loss / kGap + 4, {}, kGap) != Effect::persists ||
        flip_to_sample(1, {}, 1) != Effect::cures) {
      return false;
    }
    require_above("loss", 0);
    return true;
  }

  void note_sizes() {
    require_above("blank", 0);
    if (trigger().contains("blank") && number("blank") <= kSmallSize) trigger()["blank"].min = 1;
    require_above("batch", 1);
    require_above("classes", kSmallSize);
    require_above("label_length", 0);
    require_above("input_length", 1);
    if (number("padded_frames") > 0) {
      trigger()["padded_frames"].min = 1;
    } else if (fact("ragged") == FieldValue(true)) {
      require("ragged");
    }
    if (sequence_.back().fields.contains("label_width")) require_above("label_padding", 0);
  }

  void note_logits() {
    for (const char* name : {"masked_logit", "non_finite_padding"}) {
      if (fact(name) == FieldValue(true)) require(name);
    }
    if (!trigger().contains("masked_logit") && fact("masked_sample") == FieldValue(true))
      require("masked_sample");
    // Shrinking may leave a gap as a peak, or a peak as a gap. `change(logit, its frame's peak)`
    // takes one away and keeps the other.
    const auto require_if_cured_by = [&](const char* name, double (*change)(double, double)) {
      const auto apply = [&](Problem& p) {
        for (std::size_t t = 0; t < p.real_frames(*scene_.sample); ++t) {
          const std::span<double> frame = p.frame(t, *scene_.sample);
          const double peak = std::ranges::max(frame);
          for (double& value : frame) value = std::isfinite(value) ? change(value, peak) : value;
        }
      };
      if (number(name) > kSmallLogit && flip_problem(apply) != Effect::persists)
        require_above(name, 0);
    };
    require_if_cured_by("logit_gap", [](double /*value*/, double peak) { return peak; });
    require_if_cured_by("logit_peak", [](double value, double peak) { return value - peak; });
  }

  void flip_fields() {
    const BackendInfo& info = *lab_.testbed().backend().info;
    for (const auto& [name, value] : sequence_.back().fields) {
      if (name.ends_with("device") && !pinned_.contains(name)) require(name);
    }
    for (const auto& [name, others] : info.conventions.offered) {
      // Without a gradient, a fault of the backward pass is unseen and not cured.
      const bool hides_it = name == "requires_grad" && seen_.call.requires_grad;
      if (pinned_.contains(name) || hides_it) continue;
      std::vector<FieldValue> values = others;
      values.insert(values.begin(), *field_value(info.conventions.usual_call, name));
      flip_field(name, values);
    }
  }

  void flip_field(const std::string& name, const std::vector<FieldValue>& values) {
    Condition condition;
    Effect strongest = Effect::unknown;
    for (const FieldValue& value : values) {
      const Effect effect = value == fact(name) ? Effect::unknown : flip([&](Specimen& s) {
        s.fields[name] = value;
        if (name == "dtype" && is_half(resolve_call(s.fields).dtype) &&
            lab_.testbed().backend().info->offers("autocast", true)) {
          s.fields["autocast"] = true;
        }
      });
      if (effect != Effect::cures) condition.values.push_back(value);
      strongest = std::min(strongest, effect);
    }
    // A case file may state a value that the backend takes but does not offer to the fuzzer.
    if (std::ranges::count(values, fact(name)) == 0) condition.values.push_back(fact(name));
    if (strongest == Effect::cures) trigger()[name] = condition;
    if (name == "dtype") note_unneeded(strongest, name);
  }

  void flip_blank() {
    const auto last = static_cast<std::int64_t>(problem_.shape.classes) - 1;
    if (problem_.blank == 0 && last > 0) {
      const Effect effect = flip_problem([&](Problem& p) { swap_classes(p, 0, last); });
      if (effect == Effect::cures && last <= kSmallSize) trigger()["blank"].max = 0;
      note_unneeded(effect, "the blank's index");
    }
  }

  void flip_sizes() {
    const std::size_t n = *scene_.sample;
    if (problem_.shape.batch == 1 && !seen_.call.unbatched) {
      const Effect effect = flip_problem([](Problem& p) { append_copy_of_sample(p, 0); });
      if (effect == Effect::cures) trigger()["batch"].max = 1;
      note_unneeded(effect, "batch size");
    }
    if (fact("ragged") == FieldValue(false) &&
        flip_problem([](Problem& p) { append_frames(p, 1, true); }) == Effect::cures) {
      require("ragged");
    }
    if (trigger().contains("classes")) trade_classes_for_samples();
    if (needs_certain_logits()) return;
    if (flip_problem([](Problem& p) { append_classes(p, 1); }) == Effect::cures)
      trigger()["classes"].max = number("classes");

    const std::int64_t more = 2 - std::min<std::int64_t>(0, number("spare_frames"));
    const Effect longer = flip_problem([&](Problem& p) {
      const std::int64_t length = p.input_lengths[n];
      append_frames(p, more);
      p.input_lengths[n] = length + more;
      for (std::int64_t t = length; t < length + more; ++t) std::ranges::fill(p.frame(t, n), 0);
    });
    if (longer == Effect::cures) note_shortness();
  }

  // Then new frames, classes or labels may cure it just by changing which logits count.
  [[nodiscard]] bool needs_certain_logits() const {
    return std::ranges::any_of(std::array{"logit_gap", "logit_peak", "masked_logit",
                                          "masked_sample", "non_finite_padding", "elements"},
                               [&](const char* name) { return analysis_.trigger.contains(name); });
  }

  void note_shortness() {
    if (number("input_length") == 0) {
      trigger()["input_length"].max = 0;
      trigger().erase("padded_frames");
    } else if (number("spare_frames") < 0) {
      require("infeasible");
    } else if (number("input_length") == 1 ||
               number("input_length") > kSmallSize + number("label_length")) {
      trigger()["input_length"].max = number("input_length");
    } else {
      trigger()["spare_frames"].max = number("spare_frames");
    }
  }

  void trade_classes_for_samples() {
    Problem narrower = problem_;
    if (!erase_classes(narrower, {problem_.shape.classes / 2 + 1, problem_.shape.classes})) return;
    const Effect effect = flip_problem([&](Problem& p) {
      p = narrower;
      std::vector<std::size_t> thrice(3 * p.shape.batch);
      for (std::size_t i = 0; i < thrice.size(); ++i) thrice[i] = i % p.shape.batch;
      p = select_samples(p, thrice);
    });
    if (effect != Effect::persists) return;
    for (const char* name : {"classes", "batch", "input_length"}) trigger().erase(name);
    require_above("elements", 0);
  }

  void flip_label() {
    const std::size_t n = *scene_.sample;
    const auto relabel_with_period = [&](std::size_t period) {
      return flip_problem([&](Problem& p) {
        append_classes(p, period + 1 - std::min(period + 1, p.shape.classes));
        for (std::size_t i = 0; i < p.labels[n].size(); ++i)
          p.labels[n][i] = nonblank(p, i % period);
      });
    };
    if (number("repeats") > 0 && relabel_with_period(2) == Effect::cures) {
      const bool apart_too =
          number("label_length") == 2 && flip_to_sample(4, {1, 2, 1}, 0) == Effect::persists;
      trigger()[apart_too ? "duplicates" : "repeats"].min = 1;
    } else if (number("duplicates") > 0 && number("label_length") <= 64 &&
               relabel_with_period(number("label_length")) == Effect::cures) {
      trigger()["duplicates"].min = 1;
    }
    if (number("input_length") == 0 || needs_certain_logits()) return;
    const Effect longer = flip_problem([&](Problem& p) {
      const bool infeasible = number("spare_frames") < 0;
      append_classes(p, 1);
      p.labels[n].push_back(static_cast<std::int64_t>(p.shape.classes) - 1);
      if (infeasible && number("repeats") == 0) return;
      const std::int64_t length = p.input_lengths[n];
      append_frames(p, 1);
      p.input_lengths[n] = length + 1;
      std::ranges::fill(p.frame(length, n), 0);
    });
    const bool explained = std::ranges::any_of(
        std::array{"classes", "input_length"},
        [&](const char* name) { return trigger().contains(name) && trigger()[name].max; });
    if (longer == Effect::cures && !explained)
      trigger()["label_length"].max = number("label_length");
    if (number("label_length") == 0) note_unneeded(longer, "the label");
  }

  Lab& lab_;
  const Lab::Conditions& conditions_;
  const Sequence& sequence_;
  const Observation& seen_;
  const Problem& problem_;
  const CallFields& pinned_;
  Scene scene_;
  Analysis analysis_;
};

}  // namespace

Analysis analyse(Lab& lab, const Lab::Conditions& conditions, const Search& shrunk,
                 const CallFields& pinned) {
  return Analyst(lab, conditions, shrunk, pinned).run();
}

Trigger defining_part(const Trigger& trigger) {
  const auto least = [&](const char* name) {
    return trigger.contains(name) ? trigger.at(name).min.value_or(0) : 0;
  };
  Trigger part = trigger;
  const auto drop_unless_above = [&](const char* name, std::int64_t ordinary) {
    if (part.contains(name) && !part[name].max && least(name) <= ordinary) part.erase(name);
  };
  drop_unless_above("label_length", kSmallSize);
  drop_unless_above("input_length", kSmallSize + 2 * least("label_length"));
  return part;
}

}  // namespace ctc
