#include "reduce/experiments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "generate/edits.h"

namespace ctc {
namespace {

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

}  // namespace

std::string make_change(Change change, Problem& p, std::size_t n) {
  Label& label = p.labels[n];
  switch (change) {
    case Change::other_blank:
      swap_classes(p, p.blank, static_cast<std::int64_t>(p.blank == 0 ? p.shape.classes - 1 : 0));
      return words_if(p.shape.classes > 1, fmt::format("with class {} as the blank", p.blank));
    case Change::no_zero_infinity:
      return words_if(std::exchange(p.zero_infinity, false), "without zero_infinity");
    case Change::no_reduction:
      p.grad_output.clear();
      return words_if(std::exchange(p.reduction, Reduction::none) != Reduction::none,
                      "with no reduction");
    case Change::unit_upstream:
      return words_if(!std::exchange(p.grad_output, {}).empty(), "with an upstream gradient of 1");
    case Change::as_logits:
      return words_if(std::exchange(p.kind, InputKind::logits) != InputKind::logits,
                      "with the input taken as logits, through a log-softmax");
    case Change::finite_input:
      return words_if(replace_non_finite(p, -30), "with -30 for each input that is not finite");
    case Change::halved_input: {
      const auto is_large = [](double x) { return std::isfinite(x) && std::abs(x) > 7; };
      if (std::ranges::none_of(p.input, is_large)) return "";
      scale_inputs(p, 0.5);
      return "with each input halved";
    }
    case Change::no_logit_gap:
      return words_if(map_frames(p, n, [](double /*value*/, double peak) { return peak; }),
                      "with each finite input raised to its frame's largest");
    case Change::no_logit_peak:
      return words_if(map_frames(p, n, [](double value, double peak) { return value - peak; }),
                      "with each frame shifted so that its largest input is 0");
    case Change::one_sample_fewer: {
      if (p.shape.batch < 2) return "";
      const std::size_t other = p.shape.batch - (n + 1 == p.shape.batch ? 2 : 1);
      erase_samples(p, {other, other + 1});
      return fmt::format("without sample {}", other);
    }
    case Change::sample_twice:
      if (p.shape.batch > 1) return "";
      p = select_samples(p, std::array{n, n});
      return "with its sample twice in the batch";
    case Change::padded_frame:
      append_frames(p, 1, true);
      return words_if(p.real_frames(n) + 1 == p.shape.frames, "with a frame of padding");
    case Change::no_padding:
      if (p.real_frames(n) == p.shape.frames) return "";
      std::ranges::fill(p.input_lengths, p.shape.frames);
      return "with no padded frames";
    case Change::more_frames: {
      const std::size_t more = 2 + frames_lacking(p, n);
      lengthen_sample(p, n, more);
      return fmt::format("with {} more frames", more);
    }
    case Change::one_frame_fewer:
      erase_frames(p, {p.shape.frames - 1, p.shape.frames});
      return words_if(p.shape.frames > 0, "with one frame fewer");
    case Change::one_more_class: append_classes(p, 1); return "with one more class";
    case Change::one_class_fewer:
      if (p.shape.classes < 3) return "";
      return words_if(erase_classes(p, {p.shape.classes - 1, p.shape.classes}),
                      "with one class fewer");
    case Change::one_more_label: {
      // A label that is too long for its frames stays so in the same way.
      const bool gets_a_frame = frames_lacking(p, n) == 0 || count_repeats(label) > 0;
      append_classes(p, 1);
      label.push_back(static_cast<std::int64_t>(p.shape.classes) - 1);
      if (gets_a_frame) lengthen_sample(p, n, 1);
      return fmt::format("with one more label, of a new class{}",
                         gets_a_frame ? ", and a frame for it" : "");
    }
    case Change::one_label_fewer:
      if (label.empty()) return "";
      label.pop_back();
      return "with one label fewer";
    case Change::no_repeats:
      if (count_repeats(label) == 0) return "";
      cycle_label(p, n, 2);
      return "with no label repeated";
    case Change::no_duplicates:
      if (label.size() > 64 || std::set(label.begin(), label.end()).size() == label.size())
        return "";
      cycle_label(p, n, label.size());
      return "with no class twice in the label";
    case Change::count: break;
  }
  return "";
}

FieldChoices Experiments::free_fields() const {
  FieldChoices fields = info_.conventions.offered;
  // Turning the gradient off would only hide a bug of the backward pass.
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
  for (int i = 0; i < static_cast<int>(Change::count); ++i) {
    const auto change = static_cast<Change>(i);
    add(changed(change), change == Change::more_frames || change == Change::one_more_label);
  }
  return found;
}

Experiments::Variant Experiments::changed(const std::function<std::string(Problem&)>& edit) const {
  Variant variant{.test = test()};
  Problem& p = variant.test.edit_problem();
  variant.words = edit(p);
  if (!pinned_.contains("label_width")) {
    add_to_label_width(variant.test.fields,
                       static_cast<std::int64_t>(p.longest_label() - scene_.longest_label));
  } else if (std::cmp_greater(p.longest_label(),
                              std::get<std::int64_t>(pinned_.at("label_width")))) {
    return {};
  }
  return variant;
}

Experiments::Variant Experiments::changed(Change change) const {
  if (scene_.broken_rule || test().problem().shape.size() == 0) return {};
  return changed([&](Problem& p) { return make_change(change, p, scene_.sample.value()); });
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

Effect Experiments::effect(const Variant& variant) {
  if (variant.words.empty()) return Effect::unknown;
  if (!effects_.contains(variant.words)) effects_[variant.words] = effect_of_(variant.test);
  return effects_[variant.words];
}

// Tidy logits can hide a bug by symmetry, so it must stay away with noise added too.
Effect Experiments::effect_with_noise(Variant variant) {
  const std::uint64_t rounds = test().problem().cells() < 100'000 ? 2 : 0;
  Effect shown = effect(variant);
  for (std::uint64_t round = 0; round < rounds && shown <= Effect::gone; ++round) {
    add_noise(variant.test.edit_problem(), round, 0.5);
    shown = effect_of_(variant.test);
  }
  return std::max(shown, Effect::gone);
}

}  // namespace ctc
