#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "findings/bug.h"
#include "judge/test_call.h"

namespace ctc {

// What a changed call shows of the bug.
enum class Effect {
  passes,  // It is judged right.
  gone,    // The bug does not show, though the call may be rejected or have a known finding.
  persists,
  unknown  // It did not run, or another bug showed.
};
using EffectOf = std::function<Effect(const TestCall&)>;

// The one-change experiments, in the order in which a bug report lists them.
enum class Change {
  other_blank,
  no_zero_infinity,
  no_reduction,
  unit_upstream,
  as_logits,
  finite_input,
  halved_input,
  no_logit_gap,
  no_logit_peak,
  one_sample_fewer,
  sample_twice,
  padded_frame,
  no_padding,
  more_frames,
  one_frame_fewer,
  one_more_class,
  one_class_fewer,
  one_more_label,
  one_label_fewer,
  no_repeats,
  no_duplicates,
  count
};

// Makes the change to the problem or to its sample `n`, and gives the words for it. They are empty
// where it does not apply, and the problem may then have changed in other ways.
std::string make_change(Change change, Problem& p, std::size_t n);

// Changes a failing call in one respect at a time. A trigger and a bug
// report's neighbours both come from these experiments, and each is made once.
class Experiments {
 public:
  // `scene` is of that call, at the sample to change. All but `effect_of` must outlive this.
  Experiments(const TestCall& failing, const Scene& scene, const BackendInfo& info,
              const CallFields& pinned, EffectOf effect_of)
      : failing_(failing),
        scene_(scene),
        info_(info),
        pinned_(pinned),
        effect_of_(std::move(effect_of)) {}

  [[nodiscard]] const Scene& scene() const { return scene_; }
  [[nodiscard]] const TestCall& test() const { return failing_; }
  [[nodiscard]] const Conventions& conventions() const { return info_.conventions; }
  [[nodiscard]] const CallFields& pinned() const { return pinned_; }
  // The call fields that may be changed, with the values that the backend offers for each.
  [[nodiscard]] FieldChoices free_fields() const;
  // The stated fields that place a tensor, less the pinned ones.
  [[nodiscard]] std::vector<std::string> free_devices() const;

  // These give `gone` for `passes` too, and `unknown` for a change that does not apply.
  [[nodiscard]] Effect with(Change change) { return effect_with_noise(changed(change)); }
  [[nodiscard]] Effect with(const std::string& field, const FieldValue& value) {
    return effect_with_noise(changed(field, value));
  }
  // Another sample altogether, with the same options; see replace_with_plain_sample.
  [[nodiscard]] Effect with_plain_sample(std::size_t frames, const Label& label, double gap);

  // Makes the experiments that are left, and gives those that passed or showed the bug.
  [[nodiscard]] std::vector<Neighbour> neighbours();

 private:
  struct Variant {
    std::string words;  // Empty if the change does not apply.
    TestCall test;
  };

  [[nodiscard]] Variant changed(const std::function<std::string(Problem&)>& edit) const;
  [[nodiscard]] Variant changed(Change change) const;
  [[nodiscard]] Variant changed(const std::string& field, const FieldValue& value) const;
  [[nodiscard]] Effect effect(const Variant& variant);
  [[nodiscard]] Effect effect_with_noise(Variant variant);

  const TestCall& failing_;
  const Scene& scene_;
  const BackendInfo& info_;
  const CallFields& pinned_;
  EffectOf effect_of_;
  std::map<std::string, Effect> effects_;  // By the words for the change.
};

}  // namespace ctc
