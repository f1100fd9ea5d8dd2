#include "reduce/experiments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "base/text.h"
#include "case/recipe.h"
#include "generate/edits.h"

namespace ctc {
namespace {

// Makes a change to the problem or to its sample `n`, and gives the words for it. They are empty
// where it does not apply, and the problem is then thrown away.
using Edit = std::string (*)(Problem& p, std::size_t n);

std::string words_if(bool applies, const std::string& words) { return applies ? words : ""; }

// `change(value, its frame's largest)` for each of the sample's inputs. True if any differs.
bool map_frames(Problem& p, std::size_t n, double (*change)(double, double)) {
  bool differs = false;
  for (std::size_t t = 0; t < p.real_frames(n); ++t) {
    const double peak = std::ranges::max(p.frame(t, n));
    for (double& value : p.frame(t, n)) {
      if (!std::isfinite(value) || change(value, peak) == value) continue;
      value = change(value, peak);
      differs = true;
    }
  }
  return differs;
}

void lengthen_sample(Problem& p, std::size_t n, std::size_t more) {
  const std::size_t length = p.real_frames(n);
  append_frames(p, more);
  p.input_lengths[n] = static_cast<std::int64_t>(length + more);
  for (std::size_t t = length; t < length + more; ++t) std::ranges::fill(p.frame(t, n), 0);
}

std::size_t frames_lacking(const Problem& p, std::size_t n) {
  return std::max(frames_needed(p.labels[n]), p.real_frames(n)) - p.real_frames(n);
}

void relabel_in_cycles(Problem& p, std::size_t n, std::size_t period) {
  append_classes(p, period + 1 - std::min(period + 1, p.shape.classes));
  for (std::size_t i = 0; i < p.labels[n].size(); ++i) p.labels[n][i] = nonblank(p, i % period);
}

const std::map<Change, Edit> kChanges{
    {Change::other_blank,
     [](Problem& p, std::size_t) {
       const auto other = static_cast<std::int64_t>(p.blank == 0 ? p.shape.classes - 1 : 0);
       swap_classes(p, p.blank, other);
       return words_if(p.shape.classes > 1, fmt::format("with class {} as the blank", other));
     }},
    {Change::no_zero_infinity,
     [](Problem& p, std::size_t) {
       return words_if(std::exchange(p.zero_infinity, false), "without zero_infinity");
     }},
    {Change::no_reduction,
     [](Problem& p, std::size_t) {
       p.grad_output.clear();
       return words_if(std::exchange(p.reduction, Reduction::none) != Reduction::none,
                       "with no reduction");
     }},
    {Change::unit_upstream,
     [](Problem& p, std::size_t) {
       return words_if(!std::exchange(p.grad_output, {}).empty(), "with an upstream gradient of 1");
     }},
    {Change::as_logits,
     [](Problem& p, std::size_t) {
       return words_if(std::exchange(p.kind, InputKind::logits) != InputKind::logits,
                       "with the input taken as logits, through a log-softmax");
     }},
    {Change::finite_input,
     [](Problem& p, std::size_t) {
       const auto is_odd = [](double x) { return !std::isfinite(x); };
       const bool applies = std::ranges::any_of(p.input, is_odd);
       std::ranges::replace_if(p.input, is_odd, -30);
       return words_if(applies, "with -30 for each input that is not finite");
     }},
    {Change::halved_input,
     [](Problem& p, std::size_t) {
       for (double& value : p.input) value /= 2;
       const auto was_large = [](double x) { return std::isfinite(x) && std::abs(x) > 3.5; };
       return words_if(std::ranges::any_of(p.input, was_large), "with each input halved");
     }},
    {Change::no_logit_gap,
     [](Problem& p, std::size_t n) {
       return words_if(map_frames(p, n, [](double /*value*/, double peak) { return peak; }),
                       "with each finite input raised to its frame's largest");
     }},
    {Change::no_logit_peak,
     [](Problem& p, std::size_t n) {
       return words_if(map_frames(p, n, [](double value, double peak) { return value - peak; }),
                       "with each frame shifted so that its largest input is 0");
     }},
    {Change::one_sample_fewer,
     [](Problem& p, std::size_t n) {
       if (p.shape.batch < 2) return std::string();
       const std::size_t other = p.shape.batch - (n + 1 == p.shape.batch ? 2 : 1);
       erase_samples(p, {other, other + 1});
       return fmt::format("without sample {}", other);
     }},
    {Change::sample_twice,
     [](Problem& p, std::size_t n) {
       append_copy_of_sample(p, n);
       return words_if(p.shape.batch == 2, "with its sample twice in the batch");
     }},
    {Change::padded_frame,
     [](Problem& p, std::size_t n) {
       append_frames(p, 1, true);
       return words_if(p.real_frames(n) + 1 == p.shape.frames, "with a frame of padding");
     }},
    {Change::no_padding,
     [](Problem& p, std::size_t n) {
       const bool padded = p.real_frames(n) < p.shape.frames;
       std::ranges::fill(p.input_lengths, p.shape.frames);
       return words_if(padded, "with no padded frames");
     }},
    {Change::more_frames,
     [](Problem& p, std::size_t n) {
       const std::size_t more = 2 + frames_lacking(p, n);
       lengthen_sample(p, n, more);
       return fmt::format("with {} more frames", more);
     }},
    {Change::one_frame_fewer,
     [](Problem& p, std::size_t) {
       erase_frames(p, {p.shape.frames - 1, p.shape.frames});
       return words_if(p.shape.frames > 0, "with one frame fewer");
     }},
    {Change::one_more_class,
     [](Problem& p, std::size_t) {
       append_classes(p, 1);
       return std::string("with one more class");
     }},
    {Change::one_class_fewer,
     [](Problem& p, std::size_t) {
       const std::size_t classes = p.shape.classes;
       return words_if(classes > 2 && erase_classes(p, {classes - 1, classes}),
                       "with one class fewer");
     }},
    {Change::one_more_label,
     [](Problem& p, std::size_t n) {
       // A label that is too long for its frames stays so in the same way.
       const bool gets_a_frame = frames_lacking(p, n) == 0 || count_repeats(p.labels[n]) > 0;
       append_classes(p, 1);
       p.labels[n].push_back(static_cast<std::int64_t>(p.shape.classes) - 1);
       if (gets_a_frame) lengthen_sample(p, n, 1);
       return fmt::format("with one more label, of a new class{}",
                          gets_a_frame ? ", and a frame for it" : "");
     }},
    {Change::one_label_fewer,
     [](Problem& p, std::size_t n) {
       if (p.labels[n].empty()) return std::string();
       p.labels[n].pop_back();
       return std::string("with one label fewer");
     }},
    {Change::no_repeats,
     [](Problem& p, std::size_t n) {
       const bool repeats = count_repeats(p.labels[n]) > 0;
       relabel_in_cycles(p, n, 2);
       return words_if(repeats, "with no label repeated");
     }},
    {Change::no_duplicates,
     [](Problem& p, std::size_t n) {
       const Label& label = p.labels[n];
       if (label.size() > 64 || std::set(label.begin(), label.end()).size() == label.size())
         return std::string();
       relabel_in_cycles(p, n, label.size());
       return std::string("with no class twice in the label");
     }},
};

}  // namespace

std::map<std::string, std::vector<FieldValue>> Experiments::free_fields() const {
  std::map<std::string, std::vector<FieldValue>> fields = info_.conventions.offered;
  // Without a gradient, a bug of the backward pass is unseen and not cured.
  if (scene_.call.requires_grad) fields.erase("requires_grad");
  for (const auto& [name, value] : pinned_) fields.erase(name);
  for (auto& [name, values] : fields)
    values.insert(values.begin(), field_value(info_.conventions.usual_call, name).value());
  return fields;
}

std::vector<std::string> Experiments::free_devices() const {
  std::vector<std::string> names;
  for (const auto& [name, value] : test().fields) {
    if (name.ends_with("device") && !pinned_.contains(name)) names.push_back(name);
  }
  return names;
}

Effect Experiments::with_plain_sample(std::size_t frames, const Label& label, double gap) {
  return effect_with_noise(changed([&](Problem& p) {
    replace_with_plain_sample(p, frames, label, gap);
    return fmt::format("with a plain sample: {} {} {}", frames, fmt::join(label, ","), gap);
  }));
}

std::vector<Neighbour> Experiments::neighbours() {
  if (failing_.size() > 1) {
    const Effect shown = effect_of_({test()});
    if (shown != Effect::passes && shown != Effect::persists) return {};
    return {
        {"without the " + counted(failing_.size() - 1, "earlier call"), shown == Effect::passes}};
  }
  std::vector<Neighbour> found;
  // One that fails too teaches something only if it rules out rounding, the device or a tiny size.
  const auto add = [&](const Variant& variant, bool teaches_by_failing) {
    const Effect shown = effect(variant);
    if (shown == Effect::passes || (shown == Effect::persists && teaches_by_failing))
      found.push_back({variant.words, shown == Effect::passes});
  };
  auto fields = free_fields();
  fields.erase("requires_grad");
  for (const std::string& name : free_devices()) {
    fields[name].assign(info_.devices.begin(), info_.devices.end());
    std::erase(fields[name], FieldValue("meta"));  // It has no values to be wrong.
  }
  for (const auto& [name, values] : fields) {
    for (const FieldValue& value : values)
      add(changed(name, value), name == "device" || value == FieldValue("float64"));
  }
  for (const auto& [change, edit] : kChanges)
    add(changed(change), change == Change::more_frames || change == Change::one_more_label);
  return found;
}

// A row of labels keeps the padding that it had.
Experiments::Variant Experiments::changed(const std::function<std::string(Problem&)>& edit) const {
  Variant variant{.test = test()};
  variant.words = edit(variant.test.edit_problem());
  if (variant.test.fields.contains("label_width")) {
    std::get<std::int64_t>(variant.test.fields["label_width"]) += static_cast<std::int64_t>(
        variant.test.problem().longest_label() - test().problem().longest_label());
  }
  return variant;
}

Experiments::Variant Experiments::changed(Change change) const {
  if (scene_.broken_rule || test().problem().shape.size() == 0) return {};
  return changed([&](Problem& p) { return kChanges.at(change)(p, scene_.sample.value()); });
}

Experiments::Variant Experiments::changed(const std::string& field, const FieldValue& value) const {
  if (field_value(scene_.call, field) == value) return {};
  CallFields changes{{field, value}};
  if (field == "dtype" && is_half(resolve_call(changes).dtype) && info_.offers("autocast", true))
    changes["autocast"] = true;
  Variant variant{"with " + to_text(changes), test()};
  for (const auto& [name, changed_value] : changes) variant.test.fields[name] = changed_value;
  return variant;
}

Effect Experiments::run(const TestCall& last) const {
  Sequence sequence = failing_;
  sequence.back() = last;
  return effect_of_(sequence);
}

Effect Experiments::effect(const Variant& variant) {
  if (variant.words.empty()) return Effect::unknown;
  if (!effects_.contains(variant.words)) effects_[variant.words] = run(variant.test);
  return effects_[variant.words];
}

// Tidy logits can hide a bug by symmetry, so it must stay away with noise added too.
Effect Experiments::effect_with_noise(Variant variant) {
  const std::uint64_t rounds = test().problem().cells() < 100'000 ? 2 : 0;
  Effect shown = effect(variant);
  for (std::uint64_t round = 0; round < rounds && shown <= Effect::gone; ++round) {
    std::vector<double>& input = variant.test.edit_problem().input;
    for (std::size_t i = 0; i < input.size(); ++i) input[i] += recipe_normal(round, i) / 2;
    shown = run(variant.test);
  }
  return std::max(shown, Effect::gone);
}

}  // namespace ctc
