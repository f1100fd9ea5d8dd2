#include "cpu/plain.h"

#include "cpu/forward_backward.h"

namespace ctc {

Evaluation evaluate_plain(const Problem& problem, Dtype arithmetic, Dtype log_probs) {
  return evaluate_each_sample(problem, [&](std::size_t n, std::vector<double>& gradient) {
    if (arithmetic == Dtype::float64) {
      return ForwardBackward(LogDomain<double>{log_probs}, problem, n).run(gradient);
    }
    return ForwardBackward(LogDomain<float>{log_probs}, problem, n).run(gradient);
  });
}

}  // namespace ctc
