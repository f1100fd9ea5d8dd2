#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/enum_names.h"
#include "base/numbers.h"

namespace ctc {

// A file holds one of the first three. `scores` are log_probs that are not normalised: they are
// used as given, where every other kind goes through a softmax.
enum class InputKind { logits, log_probs, probs, scores };
constexpr auto enum_names(InputKind /*tag*/) {
  return std::array{"logits", "log_probs", "probs", "scores"};
}

enum class Layout { tnc, ntc };
constexpr auto enum_names(Layout /*tag*/) { return std::array{"TNC", "NTC"}; }

enum class Reduction { none, sum, mean };
constexpr auto enum_names(Reduction /*tag*/) { return std::array{"none", "sum", "mean"}; }

struct Shape {
  std::size_t frames = 0;
  std::size_t batch = 0;
  std::size_t classes = 0;

  [[nodiscard]] std::size_t size() const { return frames * batch * classes; }
  // Whether an array of it is so far beyond the caches that a copy costs more than most work on it.
  [[nodiscard]] bool is_large() const { return size() >= std::size_t{1} << 22U; }
  // Where a sample's frame starts in a [frames][batch][classes] array.
  [[nodiscard]] std::size_t offset(std::size_t frame, std::size_t sample) const {
    return (frame * batch + sample) * classes;
  }
  bool operator==(const Shape&) const = default;
};

using Label = std::vector<std::int64_t>;

// A batch, which has one right answer however a backend receives it. Labels, lengths and the
// blank are signed and unchecked, since a case may be invalid on purpose; see validity.h.
struct Problem {
  InputKind kind = InputKind::logits;
  Shape shape;
  std::vector<double> input;    // [frames][batch][classes], whatever `layout` says.
  Layout layout = Layout::tnc;  // The order in the user's file, and in what is written back.
  std::vector<Label> labels;
  std::vector<std::int64_t> input_lengths;
  std::int64_t blank = 0;
  Reduction reduction = Reduction::none;
  bool zero_infinity = false;
  std::vector<double> grad_output;  // One for each loss; empty means ones.

  [[nodiscard]] std::span<const double> frame(std::size_t frame, std::size_t sample) const {
    return std::span(input).subspan(shape.offset(frame, sample), shape.classes);
  }
  [[nodiscard]] std::span<double> frame(std::size_t frame, std::size_t sample) {
    return std::span(input).subspan(shape.offset(frame, sample), shape.classes);
  }

  // The sample's input length, kept inside the array even when it is invalid.
  [[nodiscard]] std::size_t real_frames(std::size_t sample) const;
  [[nodiscard]] std::size_t longest_label() const;
  [[nodiscard]] bool has_class(std::int64_t id) const {
    return id >= 0 && static_cast<std::size_t>(id) < shape.classes;
  }
  // The inputs and lattice states of the padded batch: a measure of any backend's work.
  [[nodiscard]] std::size_t cells() const {
    return shape.frames * shape.batch * (shape.classes + 2 * longest_label() + 1);
  }
  [[nodiscard]] std::size_t loss_count() const {
    return reduction == Reduction::none ? shape.batch : 1;
  }
  [[nodiscard]] double grad_output_at(std::size_t loss) const {
    return grad_output.empty() ? 1 : grad_output[loss];
  }
  // The factor with which the sample's loss enters the reduced loss.
  [[nodiscard]] double weight(std::size_t sample) const;
  // The factor with which the gradient of the sample's own loss enters the batch's.
  [[nodiscard]] double upstream(std::size_t sample) const {
    return weight(sample) * grad_output_at(reduction == Reduction::none ? sample : 0);
  }
};

// Adjacent equal pairs. Each needs a blank frame between its two labels.
[[nodiscard]] std::size_t count_repeats(const Label& label);
[[nodiscard]] inline std::size_t frames_needed(const Label& label) {
  return label.size() + count_repeats(label);
}

// Whether a frame has a softmax: no NaN, no +inf, and some finite value.
[[nodiscard]] bool has_softmax(std::span<const double> frame);
[[nodiscard]] bool has_mask(std::span<const double> frame);

// The batch that holds only the given samples, in that order.
[[nodiscard]] Problem select_samples(const Problem& problem, std::span<const std::size_t> samples);

// The same problem, with the two classes' names exchanged.
void swap_classes(Problem& problem, std::int64_t first, std::int64_t second);

// Swaps the first two axes of an array of `from`'s shape: TNC to NTC, or back.
[[nodiscard]] std::vector<double> swap_leading_axes(std::span<const double> values,
                                                    const Shape& from);

}  // namespace ctc
