#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/enum_names.h"
#include "base/json.h"

namespace ctc {

// A value in a user's JSON, with the JSON Pointer that leads to it. Each accessor throws an
// InputError that names that place, the value and the rule. The document must outlive the field.
class JsonField {
 public:
  explicit JsonField(const Json& value, std::string pointer = "")
      : value_(&value), pointer_(std::move(pointer)) {}

  [[nodiscard]] const Json& json() const { return *value_; }
  [[nodiscard]] const std::string& pointer() const { return pointer_; }

  [[nodiscard]] bool is_list() const;
  [[nodiscard]] bool is_object() const;
  [[nodiscard]] bool is_text() const;

  // Keys match in any letter case, and a null member counts as absent.
  [[nodiscard]] std::optional<JsonField> find(const std::string& key) const;
  [[nodiscard]] std::optional<JsonField> find(const std::string& key,
                                              const std::string& synonym) const;
  // The member that has one of these names for the same thing.
  [[nodiscard]] std::optional<JsonField> find_any(const std::vector<std::string>& names) const;
  [[nodiscard]] JsonField require(const std::string& key) const;
  [[nodiscard]] std::vector<std::pair<std::string, JsonField>> members() const;
  void allow_only(const std::vector<std::string>& keys) const;

  [[nodiscard]] std::vector<JsonField> items() const;
  // The items of a list, which may not be empty; or else this value alone.
  [[nodiscard]] std::vector<JsonField> one_or_more() const;

  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool flag() const;      // Also 0 and 1.
  [[nodiscard]] double number() const;  // Also "inf", "-inf" and "nan".
  [[nodiscard]] double finite_number() const;
  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] std::size_t natural() const;
  [[nodiscard]] std::vector<std::int64_t> integers() const;

  // The index of this text among `choices`, in any letter case.
  [[nodiscard]] std::size_t choice(const std::vector<std::string>& choices) const;
  template <NamedEnum Enum>
  [[nodiscard]] Enum named() const {
    return static_cast<Enum>(choice(all_names<Enum>()));
  }

  // Checks a document's "format" and "version", where it states them.
  void check_format(std::string_view format, std::int64_t newest_version) const;

  // The value as the user wrote it, cut short for a message.
  [[nodiscard]] std::string shown() const;
  [[noreturn]] void fail(const std::string& message, const std::string& help = "") const;

 private:
  void expect_object() const;

  const Json* value_;
  std::string pointer_;
};

}  // namespace ctc
