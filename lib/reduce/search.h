#pragma once

#include <set>

#include "reduce/shrinker.h"

namespace ctc {

// The simplest sequence so far that fails, and the means to try a simpler one. Its budget counts
// work and not time, so that a shrink gives the same result on any machine.
class Search {
 public:
  Search(Sequence start, Culprit culprit, StillFails still_fails, std::function<bool()> must_stop)
      : best_(std::move(start)),
        culprit_(culprit),
        still_fails_(std::move(still_fails)),
        must_stop_(std::move(must_stop)) {}

  [[nodiscard]] const Sequence& best() const { return best_; }
  [[nodiscard]] const Culprit& culprit() const { return culprit_; }
  [[nodiscard]] std::size_t successes() const { return successes_; }
  [[nodiscard]] bool exhausted() const {
    return attempts_ >= 2000 || calls_ >= 150'000 || cells_ >= 60'000'000 || must_stop_();
  }

  // Changes a copy of the best sequence, and takes it if it is simpler and still fails.
  bool attempt(const std::function<void(Sequence&)>& change);

 private:
  Sequence best_;
  Culprit culprit_;
  StillFails still_fails_;
  std::function<bool()> must_stop_;
  std::set<std::size_t> tried_;
  std::size_t successes_ = 0;
  std::size_t attempts_ = 0;
  std::size_t calls_ = 0;
  std::size_t cells_ = 0;
};

}  // namespace ctc
