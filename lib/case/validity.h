#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "case/case.h"

namespace ctc {

enum class Rule { blank_range, label_range, label_is_blank, input_length_range, label_width };
constexpr auto enum_names(Rule /*tag*/) {
  return std::array{"blank-out-of-range", "label-out-of-range", "label-is-blank",
                    "input-length-out-of-range", "label-wider-than-padding"};
}

// A reason why a call has no right answer, so that a backend should reject it.
struct Violation {
  Rule rule;
  std::optional<std::size_t> sample;
  std::string field;  // A JSON Pointer into the case.
  std::string message;
  std::string help;
};

// The problem's violations: for each sample, the first of each rule.
[[nodiscard]] std::vector<Violation> find_violations(const Problem& problem);

// Those, and a label that overruns this call's padded labels.
[[nodiscard]] std::vector<Violation> find_violations(const Problem& problem, const Call& call);

// The violations of the first of the case's calls that has any.
[[nodiscard]] std::vector<Violation> find_violations(const Case& the_case);

// Throws InputError unless the case is invalid just when `expect.invalid` says so.
void check_validity_as_expected(const Case& the_case);

}  // namespace ctc
