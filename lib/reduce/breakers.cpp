#include "reduce/breakers.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "case/recipe.h"
#include "findings/bug.h"
#include "generate/edits.h"
#include "judge/facts.h"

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

Breaker of_problem(void (*edit)(Problem&, std::size_t sample, std::size_t value)) {
  return [=](Example& e, std::size_t value) { edit(e.test.edit_problem(), e.sample, value); };
}

void set_all_frames(Example& e, std::size_t size) {
  const std::size_t before = e.problem().shape.frames;
  if (size >= before) return append_frames(e.test.edit_problem(), size - before, true);
  Problem& p = e.test.edit_problem();
  size = std::max<std::size_t>(size, 1);
  for (std::size_t n = 0; n < p.shape.batch; ++n)
    set_input_length(p, n, std::min(p.real_frames(n), size));
  erase_frames(p, {size, before});
}

void set_own_frames(Problem& p, std::size_t n, std::size_t size) {
  if (size <= p.shape.frames) set_input_length(p, n, size);
}

void fill_frames(Problem& p, std::size_t /*sample*/, std::size_t /*value*/) {
  for (std::size_t n = 0; n < p.shape.batch; ++n) set_input_length(p, n, p.shape.frames);
}

void flip_raggedness(Example& e, std::size_t value) {
  const Problem& p = e.problem();
  if (std::ranges::count(p.input_lengths, p.shape.frames) == std::ssize(p.input_lengths))
    return set_all_frames(e, p.shape.frames + 1);
  fill_frames(e.test.edit_problem(), e.sample, value);
}

// The sample as it was stays in the batch, to widen it.
void shorten_label_beside_a_copy(Example& e, std::size_t size) {
  if (size >= size_along(e, labels)) return;
  resize(e, batch, size_along(e, batch) + 1);
  e.test.edit_problem().labels[e.sample].resize(size);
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
  append_classes(p, period + 1 - std::min(period + 1, p.shape.classes));
  for (Label& label : p.labels) {
    for (std::size_t i = 0; i < label.size(); ++i) label[i] = nonblank(p, i % period);
  }
}

void set_blank(Problem& p, std::size_t /*sample*/, std::size_t blank) {
  append_classes(p, blank + 1 - std::min(blank + 1, p.shape.classes));
  swap_classes(p, p.blank, static_cast<std::int64_t>(blank));
}

void make_finite(Problem& p, std::size_t /*sample*/, std::size_t /*value*/) {
  std::ranges::replace_if(
      p.input, [](double x) { return !std::isfinite(x); }, -12);
}

void make_feasible(Problem& p, std::size_t sample, std::size_t value) {
  make_finite(p, sample, value);
  std::size_t most = p.shape.frames;
  for (const Label& label : p.labels) most = std::max(most, frames_needed(label));
  append_frames(p, most - p.shape.frames, /*as_padding=*/true);
  for (std::size_t n = 0; n < p.shape.batch; ++n)
    p.input_lengths[n] =
        static_cast<std::int64_t>(std::max(p.real_frames(n), frames_needed(p.labels[n])));
}

void set_spare_frames(Example& e, std::size_t spare) {
  make_feasible(e.test.edit_problem(), e.sample, 0);
  resize(e, frames, frames_needed(e.problem().labels[e.sample]) + spare);
}

// The others get another, in case it is theirs that matters.
void unit_upstream(Problem& p, std::size_t n, std::size_t /*value*/) {
  p.reduction = Reduction::none;
  p.grad_output.assign(p.shape.batch, 2);
  p.grad_output[n] = 1;
}

// By scaling the inputs, which moves a loss only roughly.
Breaker by_scaling(const char* fact) {
  return [=](Example& e, std::size_t value) {
    const Call call = resolve_call(e.test.fields);
    const std::string path;
    const auto now = std::get<std::int64_t>(
        fact_value(fact, Scene(e.test.reference(call.dtype), call, path).at(e.sample)).value());
    scale_inputs(e, static_cast<double>(value) / static_cast<double>(now + 1));
  };
}

// All samples move alike, in case it is how they differ that matters.
void shift_peak_to_zero(Problem& p, std::size_t n, std::size_t /*value*/) {
  const double peak = std::ranges::max(p.frame(0, n));
  for (double& value : p.input) value -= std::isfinite(peak) ? peak : 0;
}

void shift_each_frame_to_zero(Problem& p, std::size_t n, std::size_t /*value*/) {
  for (std::size_t t = 0; t < p.real_frames(n); ++t) {
    const double peak = std::ranges::max(p.frame(t, n));
    for (double& value : p.frame(t, n)) value -= std::isfinite(peak) ? peak : 0;
  }
}

// The same loss, from many frames with a small gap.
void spread_gap_over_frames(Example& e, std::size_t gap) {
  constexpr std::size_t kGap = 4;
  if (gap <= kGap || gap > 4000) return;
  replace_with_plain_sample(e.test.edit_problem(), gap / kGap + 8, {}, kGap);
  e.sample = 0;
}

// A fault that needs an alignment loses it when frames or labels are cut. So this makes the sample
// anew at the other size, with a peak in each frame, and all its speech at one end.
Breaker as_speech(Dimension dimension, bool at_end) {
  return [=](Example& e, std::size_t size) {
    constexpr double kGap = 20;
    const Problem& p = e.problem();
    if (p.real_frames(e.sample) <= kSmallSize || std::ranges::max(p.input) < kSmallSize) return;
    // More frames make up for a shorter label. One way has few classes, and the other no duplicate.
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
       {along(frames), of_problem(set_own_frames), as_speech(frames, true),
        as_speech(frames, false)}},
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
      {"padded_frames",
       {of_problem([](Problem& p, S n, S) { set_input_length(p, n, p.shape.frames); })}},
      {"ragged", {flip_raggedness}},
      {"spare_frames", {set_spare_frames}},
      {"blank", {of_problem(set_blank)}},
      {"repeats", {of_problem([](Problem& p, S, S) { cycle_labels(p, 2); })}},
      {"duplicates", {of_problem([](Problem& p, S, S) {
         cycle_labels(p, std::clamp<S>(p.longest_label(), 1, 256));
       })}},
      {"infeasible", {of_problem(make_feasible)}},
      {"any_infeasible", {of_problem(make_feasible)}},
      {"certain", {[](Example& e, S) {
         scale_inputs(e, 0);
         resize(e, classes, size_along(e, classes) + 1);
       }}},
      {"masked_logit", {of_problem(make_finite)}},
      {"masked_sample", {of_problem(make_finite)}},
      {"non_finite_padding", {of_problem(make_finite)}},
      {"logit_gap", {spread_gap_over_frames, by_scaling("logit_gap")}},
      {"logit_peak",
       {of_problem(shift_peak_to_zero), of_problem(shift_each_frame_to_zero),
        by_scaling("logit_peak")}},
      {"loss", {by_scaling("loss")}},
      {"log_range", {by_scaling("log_range")}},
      {"upstream", {of_problem(unit_upstream)}},
      {"input", {of_problem([](Problem& p, S, S) { p.kind = InputKind::logits; })}},
      {"zero_infinity", {of_problem([](Problem& p, S, S) { p.zero_infinity = false; })}},
      {"reduction", {of_problem([](Problem& p, S, S) {
         p.reduction = Reduction::none;
         p.grad_output.clear();
       })}}};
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
          [=](Example& e) {
            const std::size_t last = e.problem().shape.classes - 1;
            set_blank(e.test.edit_problem(), 0, far ? last / 2 : last);
          },
          [=](Example& e) {
            std::vector<double>& input = e.test.edit_problem().input;
            for (std::size_t i = 0; i < input.size(); ++i)
              input[i] += recipe_normal(round, i) * (far ? 2 : 0.5);
          }};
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

void scale_inputs(Example& example, double factor) {
  for (double& value : example.test.edit_problem().input) {
    if (std::isfinite(value)) value *= factor;
  }
}

}  // namespace ctc
