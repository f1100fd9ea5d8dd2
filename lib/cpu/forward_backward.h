#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "base/interruption.h"
#include "case/dtype.h"
#include "case/problem.h"

// The textbook recursion over 2L + 1 states, with no tricks, in any arithmetic. A Domain gives
// that arithmetic: a Weight type, zero, one, plus, times, the weights of a frame, and the ways
// back to double.

namespace ctc {

// Weights held as their logarithms.
template <class Real>
struct LogDomain {
  using Weight = Real;

  // The type that log-probs are stored in between the softmax and the recursion, if narrower.
  std::optional<Dtype> stored_as;

  static Real zero() { return -std::numeric_limits<float>::infinity(); }
  static Real one() { return 0; }
  static Real times(const Real& a, const Real& b) { return a + b; }
  static Real plus(const Real& a, const Real& b) {
    using std::exp, std::log;
    const Real& high = std::max(a, b);
    const Real& low = std::min(a, b);
    if (!(low - high > kNegligible)) return high;
    return high + log(1 + exp(low - high));
  }
  static double ratio(const Real& a, const Real& b) { return std::exp(static_cast<double>(a - b)); }
  static double negative_log(const Real& a) { return static_cast<double>(0 - a); }

  [[nodiscard]] std::vector<Real> weights(std::span<const double> frame, bool normalise) const {
    using std::exp, std::log;
    std::vector<Real> result(frame.begin(), frame.end());
    if (!normalise) return result;
    const Real peak = *std::ranges::max_element(result);
    Real sum = 0;
    for (Real& value : result) {
      value -= peak;
      if (value > kNegligible) sum += exp(value);
    }
    const Real log_sum = log(sum);
    for (Real& value : result) {
      value -= log_sum;
      if (stored_as) value = static_cast<Real>(round_to(*stored_as, static_cast<double>(value)));
    }
    return result;
  }

 private:
  static constexpr int kNegligible = -200;  // e^-200 is 1e-87, which no double result shows.
};

template <class Domain>
class ForwardBackward {
 public:
  ForwardBackward(const Domain& domain, const Problem& problem, std::size_t sample)
      : domain_(domain), problem_(problem), sample_(sample), frames_(problem.real_frames(sample)) {
    std::vector<std::size_t> state_classes(1, problem.blank);
    for (const std::int64_t id : problem.labels[sample]) {
      state_classes.push_back(id);
      state_classes.push_back(problem.blank);
    }
    used_classes_ = state_classes;
    std::ranges::sort(used_classes_);
    used_classes_.erase(std::unique(used_classes_.begin(), used_classes_.end()),
                        used_classes_.end());
    for (const std::size_t id : state_classes) {
      slot_.push_back(std::ranges::lower_bound(used_classes_, id) - used_classes_.begin());
    }
  }

  // Returns the loss, and adds the sample's gradient to `gradient`.
  double run(std::vector<double>& gradient) {
    take_weights(gradient);
    // A long sample keeps one row of alpha for each block of frames, and recomputes the others.
    const bool small = frames_ * states() <= kMaxCells;
    const std::size_t block = small ? frames_ : static_cast<std::size_t>(std::sqrt(frames_)) + 1;
    std::vector<Row> block_starts;
    std::vector<Row> alphas(1, Row(states(), Domain::zero()));
    alphas[0][0] = Domain::one();
    for (std::size_t first = 0; first < frames_; first += block) {
      block_starts.push_back(alphas.back());
      alphas = forward(block_starts.back(), first, std::min(first + block, frames_));
    }

    Row beta(states(), Domain::zero());
    Weight total = Domain::zero();
    for (std::size_t s = states() < 2 ? 0 : states() - 2; s < states(); ++s) {
      beta[s] = Domain::one();
      total = Domain::plus(total, alphas.back()[s]);
    }
    if (total == Domain::zero()) return kInfinity;

    for (std::size_t t = frames_; t-- > 0;) {
      InterruptWhen::before_steps(states());
      if (alphas.empty()) alphas = forward(block_starts[t / block], t + 1 - block, t + 1);
      subtract_posterior(alphas.back(), beta, total, &gradient[problem_.shape.offset(t, sample_)]);
      alphas.pop_back();
      step_back(t, beta);
    }
    return Domain::negative_log(total);
  }

 private:
  using Weight = typename Domain::Weight;
  using Row = std::vector<Weight>;

  static constexpr std::size_t kMaxCells = (std::size_t{32} << 20U) / sizeof(Weight);

  [[nodiscard]] std::size_t states() const { return slot_.size(); }

  // Whether a path may jump to state s over the blank before it.
  [[nodiscard]] bool may_skip_to(std::size_t s) const {
    return s >= 2 && s < states() && slot_[s] != slot_[s - 2];
  }

  void take_weights(std::vector<double>& gradient) {
    const bool normalise = problem_.kind != InputKind::scores;
    for (std::size_t t = 0; t < frames_; ++t) {
      InterruptWhen::before_steps(problem_.shape.classes);
      const Row all = domain_.weights(problem_.frame(t, sample_), normalise);
      for (std::size_t c = 0; normalise && c < all.size(); ++c) {
        gradient[problem_.shape.offset(t, sample_) + c] += Domain::ratio(all[c], Domain::one());
      }
      Row& used = weights_.emplace_back();
      for (const std::size_t c : used_classes_) used.push_back(all[c]);
    }
  }

  // Alpha at each frame from `first` up to `end`, given alpha just before them.
  [[nodiscard]] std::vector<Row> forward(const Row& start, std::size_t first,
                                         std::size_t end) const {
    std::vector<Row> alphas;
    for (std::size_t t = first; t < end; ++t) {
      InterruptWhen::before_steps(states());
      const Row& before = t == first ? start : alphas.back();
      Row now = before;
      for (std::size_t s = 0; s < states(); ++s) {
        if (s >= 1) now[s] = Domain::plus(now[s], before[s - 1]);
        if (may_skip_to(s)) now[s] = Domain::plus(now[s], before[s - 2]);
        now[s] = Domain::times(now[s], weights_[t][slot_[s]]);
      }
      alphas.push_back(std::move(now));
    }
    return alphas;
  }

  // Beta leaves out its own frame's weight, so that no posterior divides by a masked class.
  void step_back(std::size_t t, Row& beta) const {
    for (std::size_t s = 0; s < states(); ++s)
      beta[s] = Domain::times(beta[s], weights_[t][slot_[s]]);
    for (std::size_t s = 0; s + 1 < states(); ++s) {
      beta[s] = Domain::plus(beta[s], beta[s + 1]);
      if (may_skip_to(s + 2)) beta[s] = Domain::plus(beta[s], beta[s + 2]);
    }
  }

  void subtract_posterior(const Row& alpha, const Row& beta, const Weight& total,
                          double* row) const {
    Row through(used_classes_.size(), Domain::zero());
    for (std::size_t s = 0; s < states(); ++s) {
      through[slot_[s]] = Domain::plus(through[slot_[s]], Domain::times(alpha[s], beta[s]));
    }
    for (std::size_t k = 0; k < through.size(); ++k) {
      row[used_classes_[k]] -= Domain::ratio(through[k], total);
    }
  }

  Domain domain_;
  const Problem& problem_;
  std::size_t sample_;
  std::size_t frames_;
  std::vector<std::size_t> used_classes_;  // Sorted.
  std::vector<std::size_t> slot_;          // For each state, its class's place in used_classes_.
  std::vector<Row> weights_;               // [frame][slot]
};

}  // namespace ctc
