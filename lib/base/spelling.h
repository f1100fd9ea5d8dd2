#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "base/numbers.h"

namespace ctc {

// Whether two names differ at most in the case of ASCII letters.
[[nodiscard]] inline bool same_name(std::string_view first, std::string_view second) {
  const auto lower = [](char letter) { return letter + (letter >= 'A' && letter <= 'Z' ? 32 : 0); };
  return std::ranges::equal(first, second, {}, lower, lower);
}

// What "nan", "inf" or "infinity" stands for, with any sign and in any letter case.
[[nodiscard]] inline std::optional<double> non_finite_named(std::string_view word) {
  const double sign = word.starts_with('-') ? -1 : 1;
  if (word.starts_with('-') || word.starts_with('+')) word.remove_prefix(1);
  if (same_name(word, "nan")) return kNan;
  if (same_name(word, "inf") || same_name(word, "infinity")) return sign * kInfinity;
  return std::nullopt;
}

}  // namespace ctc
