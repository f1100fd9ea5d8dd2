#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <utility>

// Exact arithmetic on a long sample can take minutes, which a time limit or Ctrl-C must cut short.

namespace ctc {

struct Interrupted : std::exception {};

// While one exists, slow work on its thread throws Interrupted once `must_stop` holds. in_parallel
// passes it on to its threads. Little work is never interrupted, so a small case always finishes.
class InterruptWhen {
 public:
  // `must_stop` must outlive it, and may be null.
  explicit InterruptWhen(const std::function<bool()>* must_stop)
      : outer_(std::exchange(must_stop_, must_stop)) {
    steps_ = 0;
  }
  InterruptWhen(const InterruptWhen&) = delete;
  InterruptWhen& operator=(const InterruptWhen&) = delete;
  ~InterruptWhen() { must_stop_ = outer_; }

  [[nodiscard]] static const std::function<bool()>* condition() { return must_stop_; }

  // Slow work calls this before so many steps of arithmetic.
  static void before_steps(std::size_t steps) {
    steps_ += steps;
    if (steps_ < kStepsBetweenChecks) return;
    steps_ = 0;
    if (must_stop_ != nullptr && (*must_stop_)()) throw Interrupted();
  }

 private:
  static constexpr std::size_t kStepsBetweenChecks = 1U << 14U;
  static inline thread_local const std::function<bool()>* must_stop_ = nullptr;
  static inline thread_local std::size_t steps_ = 0;

  const std::function<bool()>* outer_;
};

}  // namespace ctc
