#include "reduce/trigger_search.h"

#include <algorithm>

namespace ctc {
namespace {

// A logit or a loss above this is no accident of where shrinking stopped.
constexpr std::int64_t kSmallLogit = 7;

class TriggerSearch {
 public:
  TriggerSearch(Experiments& experiments, Bug& bug) : experiments_(experiments), bug_(bug) {}

  void run() {
    for (const std::string& name : experiments_.free_devices()) require(name);
    // What an index out of range hits is luck, so a field may seem to cure the bug by chance.
    if (!experiments_.scene().broken_rule || !is_stray_access()) try_fields();
    if (experiments_.scene().broken_rule) return require("invalid");
    note_options();
    if (problem_.shape.size() == 0) {
      trigger_[problem_.shape.batch == 0 ? "batch" : "frames"].max = 0;
      return;
    }
    if (needs_only_infeasibility() || needs_only_a_large_loss() || needs_only_certainty()) return;
    note_sizes();
    try_logits();
    try_blank();
    try_sizes();
    try_label();
    if (trigger_.contains("infeasible")) trigger_.erase("any_infeasible");
  }

 private:
  [[nodiscard]] bool is_stray_access() const {
    const Symptom::Family family = bug_.symptom().family;
    return family == Symptom::Family::memory || family == Symptom::Family::timeout;
  }

  [[nodiscard]] FieldValue fact(const std::string& name) const {
    return fact_value(name, experiments_.scene()).value_or(0);
  }
  [[nodiscard]] bool holds(const std::string& name) const { return fact(name) == FieldValue(true); }
  [[nodiscard]] std::int64_t number(const std::string& name) const {
    return std::get<std::int64_t>(fact(name));
  }
  void require(const std::string& name) { trigger_[name].values = {fact(name)}; }
  void require_above(const std::string& name, std::int64_t usual) {
    if (number(name) > usual) trigger_[name].min = number(name);
  }
  void require_at_most(const std::string& name) { trigger_[name].max = number(name); }

  // `trait` is what the change shows to be unneeded, if the bug persists.
  bool is_cured_by(Change change, const char* trait = nullptr) {
    const Effect effect = experiments_.with(change);
    if (trait != nullptr && effect == Effect::persists) bug_.unneeded.emplace_back(trait);
    return effect == Effect::gone;
  }

  void try_fields() {
    for (const auto& [name, values] : experiments_.free_fields()) {
      Condition condition;
      Effect strongest = Effect::unknown;
      for (const FieldValue& value : values) {
        const Effect effect = experiments_.with(name, value);
        if (effect != Effect::gone) condition.values.push_back(value);
        strongest = std::min(strongest, effect);
      }
      // A case file may state a value that the backend takes but does not offer to the fuzzer.
      if (std::ranges::count(values, fact(name)) == 0) condition.values.push_back(fact(name));
      if (strongest == Effect::gone) trigger_[name] = condition;
      if (strongest == Effect::persists && name == "dtype") bug_.unneeded.push_back(name);
    }
  }

  void note_options() {
    if (fact("input") != FieldValue("logits")) require("input");
    if (problem_.zero_infinity) require("zero_infinity");
    if (problem_.reduction == Reduction::mean) require("reduction");
    if (problem_.reduction == Reduction::sum) trigger_["reduction"].values = {"sum", "mean"};
    if (!problem_.grad_output.empty() && problem_.shape.batch == 1)
      trigger_["upstream"].values = {"zero", "negative", "positive"};
  }

  // A sample can be infeasible through its length, a repeat, a mask or having no frames.
  bool needs_only_infeasibility() {
    if (!holds("infeasible") || experiments_.with_plain_sample(1, {1, 2}, 0) != Effect::persists ||
        experiments_.with_plain_sample(3, {1, 2}, 0) != Effect::gone) {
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
        problem_.shape.batch > 1 ||
        experiments_.with_plain_sample(loss / kGap + 4, {}, kGap) != Effect::persists ||
        experiments_.with_plain_sample(1, {}, 1) != Effect::gone) {
      return false;
    }
    require_above("loss", 0);
    return true;
  }

  // A label can be certain through a wide gap, or because there is no other class.
  bool needs_only_certainty() {
    constexpr double kGap = 40;  // Even float64 rounds the rest away.
    if (!holds("certain") || experiments_.with_plain_sample(1, {1}, kGap) != Effect::persists ||
        experiments_.with_plain_sample(1, {1}, 0) != Effect::gone ||
        experiments_.with_plain_sample(1, {2}, kGap) != Effect::gone) {
      return false;
    }
    require("certain");
    return true;
  }

  void note_sizes() {
    require_above("blank", 0);
    if (trigger_.contains("blank") && number("blank") <= kSmallSize) trigger_["blank"].min = 1;
    require_above("batch", 1);
    require_above("classes", kSmallSize);
    require_above("label_length", 0);
    require_above("input_length", 1);
    if (number("padded_frames") > 0) {
      trigger_["padded_frames"].min = 1;
    } else if (holds("ragged")) {
      require("ragged");
    }
    if (holds("any_infeasible")) require("any_infeasible");
    if (experiments_.test().fields.contains("label_width")) require_above("label_padding", 0);
  }

  void try_logits() {
    for (const char* name : {"masked_logit", "non_finite_padding"}) {
      if (holds(name)) require(name);
    }
    if (!holds("masked_logit") && holds("masked_sample")) require("masked_sample");
    // Shrinking may leave a gap as a peak, or a peak as a gap, so each is taken away on its own.
    for (const auto& [name, change] : {std::pair{"logit_gap", Change::no_logit_gap},
                                       std::pair{"logit_peak", Change::no_logit_peak}}) {
      if (number(name) > kSmallLogit && experiments_.with(change) != Effect::persists)
        require_above(name, 0);
    }
  }

  void try_blank() {
    if (problem_.blank == 0 && is_cured_by(Change::other_blank, "the blank's index") &&
        number("classes") - 1 <= kSmallSize)
      require_at_most("blank");
  }

  void try_sizes() {
    if (!experiments_.scene().call.unbatched && is_cured_by(Change::sample_twice, "batch size"))
      require_at_most("batch");
    if (!holds("ragged") && is_cured_by(Change::padded_frame)) require("ragged");
    if (needs_certain_logits()) return;
    // Shrinking would have dropped a third class that nothing uses, unless the bug needs it.
    const std::int64_t used = 1 + number("label_length") - number("duplicates");
    if (problem_.blank == 0 && problem_.shape.batch == 1)
      require_above("classes", std::max<std::int64_t>(2, used));
    if (is_cured_by(Change::one_more_class)) require_at_most("classes");
    if (is_cured_by(Change::more_frames)) note_shortness();
  }

  // If so, new frames, classes or labels may cure the bug just by changing which logits count.
  [[nodiscard]] bool needs_certain_logits() const {
    return std::ranges::any_of(std::array{"logit_gap", "logit_peak", "masked_logit",
                                          "masked_sample", "non_finite_padding"},
                               [&](const char* name) { return trigger_.contains(name); });
  }

  void note_shortness() {
    const std::int64_t frames = number("input_length");
    if (frames == 0) {
      require_at_most("input_length");
      trigger_.erase("padded_frames");
    } else if (number("spare_frames") < 0) {
      require("infeasible");
    } else {
      const bool label_matters = frames > 1 && frames <= kSmallSize + number("label_length");
      require_at_most(label_matters ? "spare_frames" : "input_length");
    }
  }

  void try_label() {
    if (is_cured_by(Change::no_repeats)) {
      const bool apart_too = number("label_length") == 2 &&
                             experiments_.with_plain_sample(4, {1, 2, 1}, 0) == Effect::persists;
      trigger_[apart_too ? "duplicates" : "repeats"].min = 1;
    } else if (is_cured_by(Change::no_duplicates)) {
      trigger_["duplicates"].min = 1;
    }
    if (number("input_length") == 0 || needs_certain_logits()) return;
    // One more label brings a class and a frame with it, and either may be what cures the bug.
    const bool explained = std::ranges::any_of(
        std::array{"classes", "input_length"},
        [&](const char* name) { return trigger_.contains(name) && trigger_[name].max; });
    if (is_cured_by(Change::one_more_label, number("label_length") == 0 ? "the label" : nullptr) &&
        !explained)
      require_at_most("label_length");
  }

  Experiments& experiments_;
  Bug& bug_;
  const Problem& problem_ = experiments_.test().problem();
  Trigger& trigger_ = bug_.trigger;
};

}  // namespace

void find_trigger(Experiments& experiments, Bug& bug) { TriggerSearch(experiments, bug).run(); }

}  // namespace ctc
