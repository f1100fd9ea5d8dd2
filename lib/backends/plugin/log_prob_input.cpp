#include "backends/plugin/log_prob_input.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backends/host_call.h"
#include "base/numbers.h"
#include "case/log_sum_exp.h"

namespace ctc {

// `use` gets the frame's place among a tensor's bytes.
template <class Use>
void LogProbInput::for_each_real_frame(const Use& use) const {
  const std::size_t bytes = size_of(in_.call.dtype);
  for (std::size_t n = 0; n < in_.shape.batch; ++n) {
    for (std::size_t t = 0; t < in_.shape.frames && std::cmp_less(t, lengths_[n]); ++t)
      use(in_.shape.offset(t, n) * bytes, in_.shape.classes * bytes);
  }
}

LogProbInput::LogProbInput(const Invocation& in)
    : in_(in),
      logits_(in.input.begin(), in.input.end()),
      lengths_(decoded<std::int64_t>(in.call.length_dtype, in.input_lengths)) {
  for_each_real_frame([&](std::size_t offset, std::size_t bytes) {
    std::vector<double> frame = decoded<double>(in.call.dtype, in.input.subspan(offset, bytes));
    // The largest goes first, or a logit such as 1e30 would swallow the rest of the sum.
    const double largest = frame.empty() ? 0 : std::ranges::max(frame);
    for (double& value : frame) value -= largest;
    const double log_sum = log_sum_exp(frame).value_or(kNan);
    for (double& value : frame) value -= log_sum;
    encode(in.call.dtype, frame, in.input.subspan(offset, bytes));
  });
  log_probs_.assign(in.input.begin(), in.input.end());
}

void LogProbInput::restore_input() const {
  if (std::ranges::equal(in_.input, log_probs_)) std::ranges::copy(logits_, in_.input.begin());
}

void LogProbInput::finish_gradient() const {
  const Dtype dtype = in_.call.dtype;
  for_each_real_frame([&](std::size_t offset, std::size_t bytes) {
    const std::span<std::byte> stored = in_.gradient.subspan(offset, bytes);
    const auto log_probs = decoded<double>(dtype, std::span(log_probs_).subspan(offset, bytes));
    const auto gradient = decoded<double>(dtype, stored);
    const double sum = std::accumulate(gradient.begin(), gradient.end(), 0.0);
    for (std::size_t c = 0; c < gradient.size(); ++c) {
      // A NaN keeps its bits, since it may be the marker of an element that was never written.
      if (std::isnan(gradient[c])) continue;
      const double by_logit = gradient[c] - std::exp(log_probs[c]) * sum;
      encode(dtype, {&by_logit, 1}, stored.subspan(c * size_of(dtype), size_of(dtype)));
    }
  });
}

}  // namespace ctc
