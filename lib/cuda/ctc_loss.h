#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "cuda/device.h"

// Our CTC loss in CUDA. Equal calls give equal bits. It never synchronises, allocates or reads
// device memory from the host, so a CUDA graph can capture it.

namespace ctc::gpu {

// Of the input and the gradient. The arithmetic, the loss and its upstream gradient are float64
// for float64, and else float32.
enum class Element { float32, float64, float16, bfloat16 };

enum class Input {
  logits,     // The softmax is taken here. The gradient is the probability less the posterior.
  log_probs,  // The caller has normalised them. The gradient is still that by the logits.
  scores,     // Used as given. The gradient is minus the posterior.
};

// `mean` divides each loss by its label's length, or by 1 if that is 0, and then averages.
enum class Reduce { none, sum, mean };

// The bits of the status word. A sample that sets one has a NaN loss and a zero gradient.
enum Fault : unsigned {
  kBadInputLength = 1U << 0U,
  kBadLabelLength = 1U << 1U,  // Negative, above max_label_length, or past its room.
  kBadLabel = 1U << 2U,        // Out of range, or the blank.
};

struct Sizes {
  std::int64_t frames = 0;
  std::int64_t batch = 0;
  std::int64_t classes = 0;
  // A bound, since the lengths are on the device. Time and workspace grow with it.
  std::int64_t max_label_length = 0;
};

struct Integers {
  const void* data = nullptr;
  bool are_int64 = false;  // Else int32.
};

// Every pointer is to device memory.
struct CtcCall {
  Sizes sizes;
  Element element = Element::float32;
  Input kind = Input::logits;
  bool batch_major = false;  // [batch][frames][classes], and not [frames][batch][classes].
  std::int64_t blank = 0;
  Reduce reduction = Reduce::none;
  bool zero_infinity = false;  // An infeasible sample costs 0, and not +inf.

  const void* input = nullptr;
  Integers labels;
  std::optional<std::int64_t> label_width;  // Of padded labels. Without it they lie end to end.
  std::int64_t label_count = 0;             // The elements in `labels`.
  Integers input_lengths;                   // [batch]
  Integers label_lengths;                   // [batch]
  const void* grad_output = nullptr;        // One for each loss; null for ones.

  void* loss = nullptr;  // [batch], or one value if it is reduced.
  // Like the input; null for the loss alone. It is zero in padded frames and infeasible samples.
  void* gradient = nullptr;
  unsigned* status = nullptr;  // Set to 0, or to the Fault bits of all samples.

  void* workspace = nullptr;  // Aligned to 256 bytes. It needs no initial values.
  std::size_t workspace_bytes = 0;
};

// Throws std::invalid_argument for sizes that are negative or that no memory could hold.
[[nodiscard]] std::size_t ctc_workspace_bytes(const Sizes& sizes, Element element,
                                              bool with_gradient);

// Throws std::invalid_argument for what the host can tell is wrong, and DeviceError.
void enqueue_ctc_loss(const CtcCall& call, Stream stream);

// Who walks one sample's lattice: "warp" or part of one, a "block", or a block in "tiles".
[[nodiscard]] const char* ctc_geometry(const Sizes& sizes);

}  // namespace ctc::gpu
