#include "base/limits.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <vector>

#include "base/environment.h"
#include "base/input_error.h"
#include "base/machine_memory.h"
#include "base/text.h"

namespace ctc {
namespace {

struct LimitRule {
  const char* variable;
  const char* unit;  // Null for bytes.
  std::size_t usual;
  std::size_t ceiling;  // Past it, sizes could wrap or the stack overflow.
};

constexpr std::size_t kFarAboveAnyMachine = std::size_t{1} << 50U;

constexpr std::array kLimitRules{
    LimitRule{"CTC_CONFORM_MAX_FILE_SIZE", nullptr, std::size_t{8} << 30U, kFarAboveAnyMachine},
    LimitRule{"CTC_CONFORM_MAX_NESTING", "level", 64, 1000},
    LimitRule{"CTC_CONFORM_MAX_ELEMENTS", "element", std::size_t{1} << 30U, kFarAboveAnyMachine},
    LimitRule{"CTC_CONFORM_MAX_MEMORY", nullptr, 0, kFarAboveAnyMachine},
    LimitRule{"CTC_CONFORM_MAX_CALLS", "call", 100'000, std::size_t{1} << 30U},
    LimitRule{"CTC_CONFORM_MAX_PREDECESSORS", "case", 100'000, std::size_t{1} << 30U},
};

const LimitRule& rule_of(Limit limit) { return kLimitRules.at(static_cast<std::size_t>(limit)); }

std::string bytes_text(double bytes) {
  constexpr std::array kUnits{"bytes", "KiB", "MiB", "GiB", "TiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.4g} {}", bytes, kUnits[unit]);
}

// The power of two that "G", "GB" or "GiB" stands for, or -1.
int shift_of(const std::string& suffix) {
  if (suffix.empty()) return 0;
  const std::size_t place = std::string_view("kmgt").find(suffix[0]);
  const std::string rest = suffix.substr(1);
  if (place == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "ib")) return -1;
  return 10 * static_cast<int>(place + 1);
}

// 0 if it is not set.
std::size_t stated_value(const LimitRule& rule) {
  const std::string text = environment_variable(rule.variable);
  if (text.empty()) return 0;
  std::size_t number = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  const int shift = shift_of(lowercase(text.substr(end - text.data())));
  if (number == 0 || shift < 0 || number > rule.ceiling >> shift) {
    throw InputError(fmt::format("{}={}", rule.variable, text),
                     fmt::format("this limit must be a whole number from 1 to {}", rule.ceiling),
                     "it may end in K, M, G or T, for powers of 1024");
  }
  return number << shift;
}

std::string how_to_raise(Limit limit) {
  if (limit == Limit::memory && stated_value(rule_of(limit)) == 0) return memory_help();
  return fmt::format("to raise the limit, set the environment variable {}",
                     rule_of(limit).variable);
}

}  // namespace

std::size_t value_of(Limit limit) {
  const LimitRule& rule = rule_of(limit);
  if (const std::size_t stated = stated_value(rule)) return stated;
  return limit == Limit::memory ? machine_memory().bytes : rule.usual;
}

void check_limit_variables() {
  std::vector<std::string> known;
  for (const LimitRule& rule : kLimitRules) {
    static_cast<void>(stated_value(rule));
    known.emplace_back(rule.variable);
  }
  for (char** entry = environment(); *entry != nullptr; ++entry) {
    const std::string_view setting = *entry;
    const std::string_view name = setting.substr(0, setting.find('='));
    if (name.starts_with("CTC_CONFORM_MAX_") && std::ranges::count(known, name) == 0)
      throw InputError(std::string(name), "there is no such limit", "use " + listed(known, "or"));
  }
}

void refuse(Limit limit, std::string_view subject) {
  const char* unit = rule_of(limit).unit;
  const std::size_t most = value_of(limit);
  throw InputError(
      "",
      fmt::format("{} is over the limit of {}{}", subject,
                  unit == nullptr ? bytes_text(static_cast<double>(most)) : counted(most, unit),
                  limit == Limit::memory ? " of memory" : ""),
      how_to_raise(limit));
}

void check_memory(double bytes, std::string_view subject) {
  if (bytes <= static_cast<double>(value_of(Limit::memory))) return;
  refuse(Limit::memory, fmt::format("{} needs about {}, which", subject, bytes_text(bytes)));
}

std::string memory_help() {
  return fmt::format("the limit is {}; raise that, or set {} to override the estimate",
                     machine_memory().set_by, rule_of(Limit::memory).variable);
}

}  // namespace ctc
