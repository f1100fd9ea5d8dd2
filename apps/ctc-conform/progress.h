#pragma once

#include "fuzz/campaign.h"

namespace ctc {

// A campaign's progress, on standard error: one line that is redrawn on a terminal, and a plain
// line now and then in a log.
class ProgressLine {
 public:
  explicit ProgressLine(const Plan& plan);

  void update(const Progress& progress);
  // Makes way for other output.
  void clear();

 private:
  const Plan& plan_;
  bool on_terminal_;
  bool showing_ = false;
  Seconds last_shown_{0};
};

}  // namespace ctc
