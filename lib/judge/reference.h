#pragma once

#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "cpu/evaluation.h"
#include "judge/bounds.h"

namespace ctc {

// Where right answers come from. The backend `cpu` is the fast evaluator, so it needs another.
enum class Oracle { fast, independent };

// The gradient of one sample's own loss.
struct SampleGradient {
  const double* first;
  std::size_t stride;

  [[nodiscard]] const double* frame(std::size_t t) const { return first + t * stride; }
};

// A problem as a backend receives it, and what is known of its right answer. Each part is worked
// out when first asked for, so that many calls can share the cost. Once losses() has been asked
// for, threads may work on different samples at once. A part that is Interrupted is not kept.
class Reference {
 public:
  explicit Reference(Problem received, Oracle oracle = Oracle::fast, unsigned threads = 1);
  // Makes no copy, so `received` must outlive it.
  Reference(const Problem* received, Oracle oracle, unsigned threads);

  [[nodiscard]] const Problem& problem() const { return *problem_; }
  [[nodiscard]] Oracle oracle() const { return oracle_; }
  // How many are worth using on it.
  [[nodiscard]] unsigned threads() const { return problem().shape.is_large() ? threads_ : 1; }

  // These need a valid problem, and a scale or a witness needs a sample with a finite loss.
  [[nodiscard]] const std::vector<double>& losses();
  // Works out every loss and scale now, on threads, since each takes a pass over its input.
  void measure_samples();
  // A large batch's gradient is not kept, but worked out into `spare`: fresh memory for all of it
  // would cost more than that.
  [[nodiscard]] SampleGradient gradient(std::size_t sample, std::vector<double>& spare);
  [[nodiscard]] const SampleScale& scale(std::size_t sample);
  [[nodiscard]] Witness witness(std::size_t sample, const Precision& precision);

  // Replaces the sample's answer with MPFR's. False if it was that already.
  bool consult_mpfr(std::size_t sample);
  [[nodiscard]] bool is_from_mpfr(std::size_t sample) const { return notes_.at(sample).from_mpfr; }

 private:
  struct SampleNotes {
    bool from_mpfr = false;
    std::vector<double> exact_gradient;  // MPFR's, where the batch's is not kept.
    std::optional<SampleScale> scale;
    std::map<std::pair<Dtype, Dtype>, Witness> witnesses;
  };

  std::unique_ptr<const Problem> owned_;
  const Problem* problem_;
  Oracle oracle_;
  unsigned threads_;
  std::optional<Evaluation> answer_;
  std::vector<SampleNotes> notes_;
};

}  // namespace ctc
