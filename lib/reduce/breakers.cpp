#include "reduce/breakers.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "generate/edits.h"
#include "reduce/experiments.h"

namespace ctc {
namespace {

using enum Dimension;

// The last stands for any other mix of sizes.
const std::vector<Product> kProducts{
    {"total_frames", {batch, frames}},          {"sample_elements", {classes, frames}},
    {"frame_elements", {classes, batch}},       {"elements", {classes, batch, frames}},
    {"sample_states", {labels, frames}},        {"states", {labels, batch, frames}},
    {"cells", {labels, classes, batch, frames}}};

Breaker along(Dimension dimension) {
  return [=](Example& e, std::size_t size) { resize(e, dimension, size); };
}

Breaker by_change(Change change) {
  return
      [=](Example& e, std::size_t /*value*/) { make_change(change, e.edit_problem(), e.sample); };
}

void set_all_frames(Example& e, std::size_t size) {
  Problem& p = e.edit_problem();
  const std::size_t before = p.shape.frames;
  if (size >= before) return append_frames(p, size - before, true);
  size = std::max<std::size_t>(size, 1);
  for (std::size_t n = 0; n < p.shape.batch; ++n)
    set_input_length(p, n, std::min(p.real_frames(n), size));
  erase_frames(p, {size, before});
}

void set_own_frames(Example& e, std::size_t size) {
  if (size <= e.problem().shape.frames) set_input_length(e.edit_problem(), e.sample, size);
}

void flip_raggedness(Example& e, std::size_t /*value*/) {
  Problem& p = e.edit_problem();
  if (std::ranges::count(p.input_lengths, p.shape.frames) == std::ssize(p.input_lengths))
    return append_frames(p, 1, /*as_padding=*/true);
  for (std::size_t n = 0; n < p.shape.batch; ++n) set_input_length(p, n, p.shape.frames);
}

// A copy with the old label stays in the batch, so the longest label does not change.
void shorten_label_beside_a_copy(Example& e, std::size_t size) {
  if (size >= size_along(e, labels)) return;
  resize(e, batch, size_along(e, batch) + 1);
  e.edit_problem().labels[e.sample].resize(size);
}

void set_longest_label(Example& e, std::size_t size) {
  const std::vector<Label>& all = e.problem().labels;
  const auto longest = std::ranges::max_element(all, {}, &Label::size) - all.begin();
  const std::size_t own = std::exchange(e.sample, static_cast<std::size_t>(longest));
  resize(e, labels, size);
  e.sample = own;
}

void set_label_width(Example& e, std::size_t width) {
  if (width < e.problem().longest_label()) set_longest_label(e, width);
  if (width != e.problem().longest_label() || e.test.fields.contains("label_width"))
    e.test.fields["label_width"] = static_cast<std::int64_t>(width);
}

void fill_label_row(Example& e, std::size_t padding) {
  const std::size_t width = resolve_call(e.test.fields).padded_width(e.problem());
  resize(e, labels, width - std::min(width, padding));
  set_label_width(e, width);
}

void cycle_labels(Problem& p, std::size_t period) {
  for (std::size_t n = 0; n < p.shape.batch; ++n) cycle_label(p, n, period);
}

void remove_duplicates(Example& e, std::size_t /*value*/) {
  cycle_labels(e.edit_problem(), std::clamp<std::size_t>(e.problem().longest_label(), 1, 256));
}

void set_blank(Example& e, std::size_t blank) {
  if (blank >= size_along(e, classes)) resize(e, classes, blank + 1);
  Problem& p = e.edit_problem();
  swap_classes(p, p.blank, static_cast<std::int64_t>(blank));
}

void make_uncertain(Example& e, std::size_t /*value*/) {
  scale_inputs(e.edit_problem(), 0);
  append_classes(e.edit_problem(), 1);
}

void make_finite(Example& e, std::size_t /*value*/) { replace_non_finite(e.edit_problem(), -12); }

void make_feasible(Example& e, std::size_t value) {
  make_finite(e, value);
  Problem& p = e.edit_problem();
  std::size_t most = p.shape.frames;
  for (const Label& label : p.labels) most = std::max(most, frames_needed(label));
  append_frames(p, most - p.shape.frames, /*as_padding=*/true);
  for (std::size_t n = 0; n < p.shape.batch; ++n)
    p.input_lengths[n] =
        static_cast<std::int64_t>(std::max(p.real_frames(n), frames_needed(p.labels[n])));
}

void set_spare_frames(Example& e, std::size_t spare) {
  make_feasible(e, 0);
  resize(e, frames, frames_needed(e.problem().labels[e.sample]) + spare);
}

// The other samples get 2, in case it is their upstream gradient that matters.
void unit_upstream(Example& e, std::size_t /*value*/) {
  Problem& p = e.edit_problem();
  p.reduction = Reduction::none;
  p.grad_output.assign(p.shape.batch, 2);
  p.grad_output[e.sample] = 1;
}

// By scaling the inputs, which moves a loss only roughly.
Breaker by_scaling(const char* fact) {
  return [=](Example& e, std::size_t value) {
    const Call call = resolve_call(e.test.fields);
    const std::string path;
    const auto now = std::get<std::int64_t>(
        fact_value(fact, Scene(e.test.reference(call.dtype), call, path).at(e.sample)).value());
    scale_inputs(e.edit_problem(), static_cast<double>(value) / static_cast<double>(now + 1));
  };
}

// All samples move alike, in case it is how they differ that matters.
void shift_peak_to_zero(Example& e, std::size_t /*value*/) {
  const double peak = std::ranges::max(e.problem().frame(0, e.sample));
  for (double& value : e.edit_problem().input) value -= std::isfinite(peak) ? peak : 0;
}

void shift_each_frame_to_zero(Example& e, std::size_t /*value*/) {
  Problem& p = e.edit_problem();
  for (std::size_t t = 0; t < p.real_frames(e.sample); ++t) {
    const double peak = std::ranges::max(p.frame(t, e.sample));
    for (double& value : p.frame(t, e.sample)) value -= std::isfinite(peak) ? peak : 0;
  }
}

// The same loss, from many frames with a small gap.
void spread_gap_over_frames(Example& e, std::size_t gap) {
  constexpr std::size_t kGap = 4;
  if (gap <= kGap || gap > 4000) return;
  replace_with_plain_sample(e.edit_problem(), gap / kGap + 8, {}, kGap);
  e.sample = 0;
}

// A fault that needs an alignment loses it when frames or labels are cut. So this makes the sample
// anew at the other size, with a peak in each frame, and all its speech at one end.
Breaker as_speech(Dimension dimension, bool at_end) {
  return [=](Example& e, std::size_t size) {
    constexpr double kGap = 20;
    const Problem& p = e.problem();
    if (p.real_frames(e.sample) <= kSmallSize || std::ranges::max(p.input) < kSmallSize) return;
    // Along the frames, the label alternates between two classes. Along the labels, it has no
    // duplicate up to 256, and three times the frames make up for a shorter label.
    const std::size_t length = dimension == frames ? size : 3 * size_along(e, frames);
    Label label(std::min(length, dimension == labels ? size : size_along(e, labels)));
    const std::size_t ids = dimension == frames ? 2 : std::clamp<std::size_t>(label.size(), 2, 256);
    Problem speech{.shape = {length, 1, ids + 1},
                   .input = std::vector<double>(length * (ids + 1)),
                   .input_lengths = {static_cast<std::int64_t>(length)}};
    const std::size_t start = at_end ? length - label.size() : 0;
    for (std::size_t t = 0; t < length; ++t) {
      const bool is_spoken = t >= start && t - start < label.size();
      if (is_spoken) label[t - start] = static_cast<std::int64_t>(1 + t % ids);
      speech.frame(t, 0)[is_spoken ? 1 + t % ids : 0] = kGap;
    }
    speech.labels = {label};
    if (length > 0) e = {{std::move(speech), e.test.fields}, 0};
  };
}

Breaker by_largest_factor(const Product& product) {
  return [&](Example& e, std::size_t value) {
    const Dimension largest =
        std::ranges::max(product.factors, {}, [&](Dimension one) { return size_along(e, one); });
    const std::size_t size = size_along(e, largest) * value / product.value_at(e);
    if (size > 0) resize(e, largest, size);
  };
}

std::map<std::string, std::vector<Breaker>> all_breakers() {
  using S = std::size_t;
  std::map<std::string, std::vector<Breaker>> all{
      {"input_length",
       {along(frames), set_own_frames, as_speech(frames, true), as_speech(frames, false)}},
      {"frames", {set_all_frames}},
      {"batch", {along(batch)}},
      {"classes", {along(classes)}},
      {"label_length",
       {along(labels), shorten_label_beside_a_copy, as_speech(labels, true),
        as_speech(labels, false)}},
      {"longest_label", {set_longest_label}},
      {"label_width", {set_label_width}},
      {"label_padding",
       {fill_label_row,
        [](Example& e, S more) { set_label_width(e, size_along(e, labels) + more); }}},
      {"padded_frames", {[](Example& e, S) { set_own_frames(e, e.problem().shape.frames); }}},
      {"ragged", {flip_raggedness}},
      {"spare_frames", {set_spare_frames}},
      {"blank", {set_blank}},
      {"repeats", {[](Example& e, S) { cycle_labels(e.edit_problem(), 2); }}},
      {"duplicates", {remove_duplicates}},
      {"infeasible", {make_feasible}},
      {"any_infeasible", {make_feasible}},
      {"certain", {make_uncertain}},
      {"masked_logit", {make_finite}},
      {"masked_sample", {make_finite}},
      {"non_finite_padding", {make_finite}},
      {"logit_gap", {spread_gap_over_frames, by_scaling("logit_gap")}},
      {"logit_peak", {shift_peak_to_zero, shift_each_frame_to_zero, by_scaling("logit_peak")}},
      {"loss", {by_scaling("loss")}},
      {"log_range", {by_scaling("log_range")}},
      {"upstream", {unit_upstream}},
      {"input", {by_change(Change::as_logits)}},
      {"zero_infinity", {by_change(Change::no_zero_infinity)}},
      {"reduction", {by_change(Change::no_reduction)}}};
  for (const Product& product : kProducts) all[product.fact] = {by_largest_factor(product)};
  return all;
}

}  // namespace

const std::vector<Breaker>& breakers_of(const std::string& fact) {
  static const std::map<std::string, std::vector<Breaker>> all = all_breakers();
  static const std::vector<Breaker> none;
  const auto found = all.find(fact);
  return found == all.end() ? none : found->second;
}

std::vector<std::function<void(Example&)>> variations(std::size_t round) {
  const auto grow = [](Dimension dimension, std::size_t more) {
    return [=](Example& e) { resize(e, dimension, size_along(e, dimension) + more); };
  };
  const bool far = round > 0;
  return {grow(classes, far ? 27 : 3), grow(frames, far ? 37 : 5), grow(labels, far ? 9 : 2),
          // A copy doubles the work, which a large case cannot afford.
          [=](Example& e) {
            if (e.problem().cells() < 100'000) grow(batch, far ? 4 : 1)(e);
          },
          [=](Example& e) { set_blank(e, (size_along(e, classes) - 1) / (far ? 2 : 1)); },
          [=](Example& e) { add_noise(e.edit_problem(), round, far ? 2 : 0.5); }};
}

std::size_t Product::value_at(const Example& example) const {
  const Problem& p = example.problem();
  if (factors.size() == kDimensions.size()) return p.cells();
  const std::array sizes{2 * p.longest_label() + 1, p.shape.classes, p.shape.batch, p.shape.frames};
  std::size_t value = 1;
  for (const Dimension factor : factors) value *= sizes.at(static_cast<std::size_t>(factor));
  return value;
}

const Product& product_of(const std::vector<Dimension>& factors) {
  const auto found = std::ranges::find(kProducts, factors, &Product::factors);
  return found == kProducts.end() ? kProducts.back() : *found;
}

}  // namespace ctc
