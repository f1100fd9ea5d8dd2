#include "worker/last_output.h"

#include <algorithm>

namespace ctc {
namespace {

constexpr std::size_t kKeptBytes = 2000;
constexpr std::string_view kReportStart = "==ERROR: ";  // After the process's id.
constexpr std::string_view kFirstFrameLeftOut = "    #5 ";

}  // namespace

void LastOutput::add(std::string_view text) {
  kept_ += text;
  if (const std::size_t start = kept_.find(kReportStart);
      !has_report_ && start != std::string::npos) {
    kept_.erase(0, start + 2);
    has_report_ = true;
  }
  if (kept_.size() > kKeptBytes)
    kept_.erase(has_report_ ? kKeptBytes : 0, kept_.size() - kKeptBytes);
}

std::string LastOutput::quoted() const {
  std::string text = kept_;
  if (has_report_)
    text.resize(std::min({text.size(), text.find("\n\n"), text.find(kFirstFrameLeftOut)}));
  text.erase(text.find_last_not_of(" \r\n") + 1);
  if (text.empty()) return "";
  return (has_report_ ? "; its sanitizer said: " : "; its last output: ") + text;
}

}  // namespace ctc
