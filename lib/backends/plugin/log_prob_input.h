#pragma once

#include <vector>

#include "worker/backend.h"

namespace ctc {

// The log_softmax that a model would put before a plugin that takes log-probs. Padded frames are
// left as they are, in the input and in the gradient, so that the plugin's own handling of them
// shows.
class LogProbInput {
 public:
  // Replaces the logits in `in` with their log-probs.
  explicit LogProbInput(const Invocation& in);

  // Puts the logits back, unless the plugin wrote to its input, which must still be seen.
  void restore_input() const;

  // Turns the gradient by the log-probs into the one by the logits. PyTorch's habit of adding
  // exp(log_probs) to it cancels here, so a plugin may have that habit.
  void finish_gradient() const;

 private:
  template <class Use>
  void for_each_real_frame(const Use& use) const;

  const Invocation& in_;
  std::vector<std::byte> logits_;
  std::vector<std::byte> log_probs_;
  std::vector<std::int64_t> lengths_;
};

}  // namespace ctc
