#pragma once

#include <algorithm>
#include <chrono>
#include <optional>

#include "worker/connection.h"
#include "worker/signals.h"

namespace ctc {

// A time to stop at. Ctrl-C brings every one forward to now.
class Deadline {
 public:
  Deadline() = default;
  explicit Deadline(std::optional<Seconds> from_now) {
    if (from_now) at_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(*from_now);
  }

  [[nodiscard]] bool has_passed() const {
    return pending_signal() != 0 || (at_ && Clock::now() >= *at_);
  }

  // `grace` after this one, or after now if that is later.
  [[nodiscard]] Deadline extended(Seconds grace) const {
    if (!at_) return {};
    return Deadline(std::max(Seconds(*at_ - Clock::now()), Seconds(0)) + grace);
  }

 private:
  using Clock = std::chrono::steady_clock;
  std::optional<Clock::time_point> at_;
};

}  // namespace ctc
