#pragma once

#include <string>
#include <string_view>

namespace ctc {

// What is worth quoting of all that a worker prints, in bounded memory: the end of it, or the start
// of a sanitizer's report, whose end is only a legend.
class LastOutput {
 public:
  void add(std::string_view text);

  // "; its last output: …", or empty if there was none.
  [[nodiscard]] std::string quoted() const;

 private:
  std::string kept_;
  bool has_report_ = false;
};

}  // namespace ctc
