#include "judge/finding.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace ctc {
namespace {

// Enough digits to show how the two differ.
int digits_for(const Mismatch& mismatch) {
  const double relative = mismatch.error() / std::abs(mismatch.expected);
  if (!(relative < 1) || relative == 0) return 7;
  return std::clamp(3 - static_cast<int>(std::log10(relative)), 7, 17);
}

}  // namespace

std::string Location::describe() const {
  std::string text = sample ? fmt::format("sample {}", *sample) : "the batch";
  if (frame) text += fmt::format(", frame {}", *frame);
  if (class_index) text += fmt::format(", class {}", *class_index);
  return text;
}

double Mismatch::error() const {
  if (value == expected) return 0;
  const double difference = std::abs(value - expected);
  return std::isnan(difference) ? kInfinity : difference;
}

std::string Finding::error_gist() const {
  std::string gist = error;
  std::erase_if(gist, [](char letter) { return letter >= '0' && letter <= '9'; });
  return gist.substr(0, 40);
}

Kind element_kind(Kind kind, const Mismatch& mismatch) {
  if (is_unwritten(mismatch.value)) return Kind::memory_error;
  const bool wrongly_non_finite =
      !std::isfinite(mismatch.value) && std::isfinite(mismatch.expected);
  return wrongly_non_finite && kind != Kind::imprecise ? Kind::non_finite : kind;
}

Finding lost_worker_finding(const Outcome& outcome) {
  return {.kind = outcome.reply.ending == Ending::crashed ? Kind::crash : Kind::timeout,
          .phase = outcome.phase,
          .message = outcome.reply.message,
          .death = outcome.death};
}

Finding element_finding(Kind kind, Phase phase, const Location& where, const Mismatch& mismatch,
                        bool is_declared) {
  const int digits = digits_for(mismatch);
  std::string actual = fmt::format("is {:.{}g}", mismatch.value, digits);
  if (std::isnan(mismatch.value))
    actual = is_unwritten(mismatch.value) ? "was never written" : "is nan";
  const char* expected =
      is_declared ? "the right value is inf, the declared convention gives" : "the right value is";
  return {.kind = element_kind(kind, mismatch),
          .phase = phase,
          .message = fmt::format("{}: the {} {}; {} {:.{}g}, and the bound {:.2g}",
                                 where.describe(), phase == Phase::forward ? "loss" : "gradient",
                                 actual, expected, mismatch.expected + 0.0, digits, mismatch.bound),
          .where = where,
          .mismatch = mismatch};
}

}  // namespace ctc
