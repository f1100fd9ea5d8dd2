#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace ctc {

// What texts have parsed to. A campaign sends the same few thousand calls and replies again and
// again, and parsing one costs as much as a small CTC call.
template <class Value>
class ParseMemo {
 public:
  // The reference lasts until the next call.
  template <class Parse>
  const Value& get(std::string_view text, Parse parse) {
    if (const auto found = values_.find(text); found != values_.end()) return found->second;
    if (bytes_ > kMostBytes) {
      values_.clear();
      bytes_ = 0;
    }
    bytes_ += text.size() + sizeof(Value);
    return values_.emplace(text, parse(text)).first->second;
  }

 private:
  static constexpr std::size_t kMostBytes = 4U << 20U;

  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::unordered_map<std::string, Value, Hash, std::equal_to<>> values_;
  std::size_t bytes_ = 0;
};

}  // namespace ctc
