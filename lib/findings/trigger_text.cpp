#include <fmt/format.h>

#include <map>

#include "base/text.h"
#include "findings/bug.h"

namespace ctc {
namespace {

std::string range_text(const std::string& name, const Condition& range) {
  static const std::map<std::string, std::string> symbols{
      {"frames", "T"},
      {"batch", "N"},
      {"classes", "C"},
      {"elements", "T·N·C"},
      {"sample_elements", "T·C"},
      {"frame_elements", "N·C"},
      {"total_frames", "T·N"},
      {"sample_states", "T·(2L+1)"},
      {"states", "T·N·(2L+1)"},
      {"cells", "T·N·(C+2L+1)"},
      {"label_length", "L"},
      {"longest_label", "a longest L"},
      {"log_range", "a loss or logit gap"},
      {"input_length", "Tn"},
      {"spare_frames", "Tn − L − R"},
      {"loss", "a loss"},
      {"logit_gap", "a logit gap"},
      {"logit_peak", "a frame's largest |logit|"}};
  static const std::map<std::string, std::string> at_least_one{
      {"blank", "blank ≠ 0"},
      {"repeats", "a repeated label"},
      {"duplicates", "a class twice in a label"},
      {"padded_frames", "a padded frame"},
      {"label_padding", "a label shorter than its row"}};
  if (range.min == 1 && !range.max && at_least_one.contains(name)) return at_least_one.at(name);
  const std::string& symbol = symbols.contains(name) ? symbols.at(name) : name;
  if (range.multiple_of > 1) {
    const std::string text = fmt::format("{} a multiple of {}", symbol, range.multiple_of);
    return text + (range.min > range.multiple_of ? fmt::format(" from {}", *range.min) : "") +
           (range.max ? fmt::format(" up to {}", *range.max) : "");
  }
  if (name == "log_range" && !range.max) {
    return range.min == kLargestFact ? "an infeasible sample or a -inf logit"
                                     : fmt::format("{} from {} to inf", symbol, *range.min);
  }
  if (!range.max) return fmt::format("{} ≥ {}", symbol, *range.min);
  if (range.min.value_or(0) == range.max) return fmt::format("{} = {}", symbol, *range.max);
  if (!range.min) return fmt::format("{} ≤ {}", symbol, *range.max);
  return fmt::format("{} ≤ {} ≤ {}", *range.min, symbol, *range.max);
}

std::string condition_text(const std::string& name, const Condition& condition) {
  static const std::map<std::string, std::string> phrases{
      {"masked_logit = true", "a -inf logit"},
      {"masked_sample = true", "a -inf logit in any frame"},
      {"non_finite_padding = true", "a non-finite value in a padded frame"},
      {"infeasible = true", "an infeasible sample"},
      {"any_infeasible = true", "an infeasible sample in the batch"},
      {"certain = true", "a nearly certain label"},
      {"zero_infinity = true", "zero_infinity"},
      {"ragged = true", "some Tn < T"},
      {"ragged = false", "every Tn = T"},
      {"input = scores", "log-probs that are not normalised"},
      {"upstream = zero, negative or positive", "an upstream gradient ≠ 1"}};
  if (condition.values.empty()) return range_text(name, condition);
  std::vector<std::string> values;
  values.reserve(condition.values.size());
  for (const FieldValue& value : condition.values) values.push_back(to_text(value));
  if (name == "invalid" && values == std::vector<std::string>{"none"}) return "a valid call";
  if (name == "invalid") return fmt::format("an invalid call ({})", listed(values, "or"));
  const std::string plain = fmt::format("{} = {}", name, listed(values, "or"));
  return phrases.contains(plain) ? phrases.at(plain) : plain;
}

}  // namespace

std::string needs_text(const Trigger& trigger, std::size_t earlier_calls) {
  std::vector<std::string> needs;
  if (earlier_calls > 0) needs.push_back(counted(earlier_calls, "earlier call"));
  for (const auto& [name, condition] : trigger) needs.push_back(condition_text(name, condition));
  return listed(needs, "and");
}

}  // namespace ctc
