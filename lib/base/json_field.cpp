#include "base/json_field.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "base/input_error.h"
#include "base/spelling.h"
#include "base/text.h"

namespace ctc {
namespace {

[[noreturn]] void fail_as_repeat(const JsonField& first, const JsonField& second) {
  second.fail(fmt::format("this is the same field as {}, so it appears twice", first.pointer()),
              "keep one of the two");
}

auto is_named(std::string_view name) {
  return [name](const std::string& candidate) { return same_name(name, candidate); };
}

}  // namespace

bool JsonField::is_list() const { return value_->is_array(); }
bool JsonField::is_object() const { return value_->is_object(); }
bool JsonField::is_text() const { return value_->is_string(); }

std::optional<JsonField> JsonField::find(const std::string& key) const {
  expect_object();
  std::optional<JsonField> found;
  for (const auto& [name, value] : value_->get_ref<const Json::object_t&>()) {
    if (value.is_null() || !same_name(name, key)) continue;
    if (found) fail_as_repeat(*found, JsonField(value, pointer_ + "/" + name));
    found.emplace(value, pointer_ + "/" + name);
  }
  return found;
}

std::optional<JsonField> JsonField::find(const std::string& key, const std::string& synonym) const {
  return find_any({key, synonym});
}

std::optional<JsonField> JsonField::find_any(const std::vector<std::string>& names) const {
  std::optional<JsonField> found;
  for (const std::string& name : names) {
    std::optional<JsonField> other = find(name);
    if (found && other) fail_as_repeat(*found, *other);
    if (other) found = std::move(other);
  }
  return found;
}

JsonField JsonField::require(const std::string& key) const {
  const std::optional<JsonField> member = find(key);
  if (!member) fail(fmt::format("the field \"{}\" is missing", key));
  return *member;
}

std::vector<std::pair<std::string, JsonField>> JsonField::members() const {
  expect_object();
  std::vector<std::pair<std::string, JsonField>> result;
  for (auto member = value_->begin(); member != value_->end(); ++member) {
    if (member->is_null()) continue;
    result.emplace_back(member.key(), JsonField(*member, pointer_ + "/" + member.key()));
  }
  return result;
}

void JsonField::allow_only(const std::vector<std::string>& keys) const {
  expect_object();
  for (const auto& member : value_->get_ref<const Json::object_t&>()) {
    const std::string& key = member.first;
    if (std::ranges::any_of(keys, is_named(key))) continue;
    throw InputError(pointer_ + "/" + key, fmt::format("there is no field \"{}\" here", key),
                     suggestion(key, keys));
  }
}

std::vector<JsonField> JsonField::items() const {
  if (!is_list()) fail(shown() + " is not a list");
  std::vector<JsonField> result;
  result.reserve(value_->size());
  for (const Json& item : *value_) {
    result.emplace_back(item, fmt::format("{}/{}", pointer_, result.size()));
  }
  return result;
}

std::vector<JsonField> JsonField::one_or_more() const {
  if (!is_list()) return {*this};
  if (value_->empty()) fail("the list is empty, but needs at least one value");
  return items();
}

std::string JsonField::text() const {
  if (!is_text()) fail(shown() + " is not text");
  return value_->get<std::string>();
}

bool JsonField::flag() const {
  if (*value_ == 0 || *value_ == 1) return *value_ == 1;
  if (!value_->is_boolean()) fail(shown() + " is not true or false");
  return value_->get<bool>();
}

double JsonField::number() const {
  if (value_->is_number()) return value_->get<double>();
  if (const auto value = non_finite_named(is_text() ? text() : "")) return *value;
  fail(shown() + " is not a number",
       R"(write numbers without quotes, and non-finite ones as "inf", "-inf" and "nan")");
}

double JsonField::finite_number() const {
  const double value = number();
  if (!std::isfinite(value)) fail(shown() + " is not a finite number");
  return value;
}

std::int64_t JsonField::integer() const {
  if (!value_->is_number() || std::trunc(number()) != number()) {
    fail(shown() + " is not a whole number");
  }
  const bool fits = value_->is_number_float()
                        ? std::abs(number()) <= 0x1p53
                        : !value_->is_number_unsigned() || value_->get<std::uint64_t>() >> 63U == 0;
  if (!fits) fail(shown() + " is too large for a 64-bit integer to hold exactly");
  return value_->get<std::int64_t>();
}

std::size_t JsonField::natural() const {
  const std::int64_t value = integer();
  if (value < 0) fail(shown() + " is negative, but must be 0 or more");
  return value;
}

std::vector<std::int64_t> JsonField::integers() const {
  std::vector<std::int64_t> result;
  for (const JsonField& item : items()) result.push_back(item.integer());
  return result;
}

std::size_t JsonField::choice(const std::vector<std::string>& choices) const {
  const std::string word = is_text() ? text() : shown();
  const auto match = std::ranges::find_if(choices, is_named(word));
  if (match == choices.end()) fail(shown() + " is not one of " + listed(choices, "and"));
  return match - choices.begin();
}

void JsonField::check_format(std::string_view format, std::int64_t newest_version) const {
  if (const auto stated = find("format"); stated && !same_name(stated->text(), format)) {
    stated->fail(
        fmt::format("the format is {}, but \"{}\" is needed here", stated->shown(), format));
  }
  const auto version = find("version");
  if (!version) return;
  if (version->integer() < 1) version->fail(version->shown() + " is no version; they start at 1");
  if (version->integer() > newest_version) {
    version->fail(fmt::format("version {} is newer than this program, which reads up to {}",
                              version->shown(), newest_version),
                  "upgrade ctc-conform");
  }
}

std::string JsonField::shown() const { return shortened(compact_json(*value_), 60); }

void JsonField::fail(const std::string& message, const std::string& help) const {
  throw InputError(pointer_, message, help);
}

void JsonField::expect_object() const {
  if (!is_object()) fail(shown() + " is not an object");
}

}  // namespace ctc
