#pragma once

#include <map>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "cpu/evaluation.h"
#include "judge/bounds.h"

namespace ctc {

// Where right answers come from. The backend `cpu` is the fast evaluator, so it needs another.
enum class Oracle { fast, independent };

// A problem as a backend receives it, and what is known of its right answer. Each part is worked
// out when first asked for, so that many calls can share the cost. Not thread-safe.
class Reference {
 public:
  explicit Reference(Problem received, Oracle oracle = Oracle::fast, unsigned threads = 1)
      : problem_(std::move(received)), oracle_(oracle), threads_(threads) {}

  [[nodiscard]] const Problem& problem() const { return problem_; }

  // These need a valid problem, and the last two a sample with a finite loss.
  [[nodiscard]] const Evaluation& answer();
  [[nodiscard]] const SampleScale& scale(std::size_t sample);
  // The largest error in the gradient of a plain evaluation in `precision`.
  [[nodiscard]] double plain_error(std::size_t sample, const Precision& precision);

  // Replaces the sample's answer with MPFR's. False if it was that already.
  bool consult_mpfr(std::size_t sample);

 private:
  Problem problem_;
  Oracle oracle_;
  unsigned threads_;
  std::optional<Evaluation> answer_;
  std::vector<bool> from_mpfr_;
  std::vector<std::optional<SampleScale>> scales_;
  std::map<std::tuple<std::size_t, Dtype, Dtype>, double> plain_errors_;
};

}  // namespace ctc
