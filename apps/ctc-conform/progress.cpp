#include "progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

namespace ctc {
namespace {

constexpr Seconds kRedrawEvery{0.25};
constexpr Seconds kLogEvery{10};
constexpr std::string_view kEraseLine = "\r\x1b[K";

double seconds_left(const Plan& plan, const Progress& progress, double rate) {
  double left = plan.time ? (*plan.time - progress.elapsed).count() : kInfinity;
  if (plan.cases) {
    const double ours = static_cast<double>(*plan.cases) / static_cast<double>(plan.shard.count);
    left = std::min(left, (ours - static_cast<double>(progress.cases)) / rate);
  }
  return std::max(0.0, left);
}

}  // namespace

ProgressLine::ProgressLine(const Plan& plan)
    : plan_(plan), on_terminal_(isatty(STDERR_FILENO) == 1) {}

void ProgressLine::update(const Progress& progress) {
  if (progress.cases == 0 ||
      progress.elapsed - last_shown_ < (on_terminal_ ? kRedrawEvery : kLogEvery))
    return;
  last_shown_ = progress.elapsed;
  const double rate = static_cast<double>(progress.cases) / progress.elapsed.count();
  const std::string line =
      fmt::format("{}, {:.0f} a second, {}, {:.0f} s left", counted(progress.cases, "case"), rate,
                  counted(progress.findings, "new finding"), seconds_left(plan_, progress, rate));
  static_cast<void>(
      write_all(STDERR_FILENO, on_terminal_ ? std::string(kEraseLine) + line : line + '\n'));
  showing_ = on_terminal_;
}

void ProgressLine::clear() {
  if (std::exchange(showing_, false)) static_cast<void>(write_all(STDERR_FILENO, kEraseLine));
}

}  // namespace ctc
