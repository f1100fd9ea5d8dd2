#pragma once

#include <string>

#include "report/finding_text.h"

namespace ctc {

// Results for a terminal. The case comes last in a row, so that rows can be printed as they come.
struct Table {
  std::size_t backend_width = 8;
  bool colour = false;

  [[nodiscard]] std::string header() const;
  [[nodiscard]] std::string row(const Result& result, std::size_t calls = 1) const;
  [[nodiscard]] std::string row(const Bug& bug) const;
};

}  // namespace ctc
