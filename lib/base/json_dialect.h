#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace ctc {

// JSON as people and their tools save it, rewritten for a strict parser: UTF-16 and UTF-32 become
// UTF-8, comments and trailing commas become spaces, and a bare NaN or Infinity gets quotes.
class PlainJson {
 public:
  // Throws InputError for broken UTF-16, or a NUL, which the parser would take for the end.
  explicit PlainJson(std::string_view saved);

  [[nodiscard]] const std::string& text() const { return text_; }

  // About how many values it holds, and never many fewer.
  [[nodiscard]] std::size_t value_count() const { return value_count_; }

  // "line 3, column 14": where the user finds this offset in `text`.
  [[nodiscard]] std::string place_at(std::size_t offset) const;

 private:
  void rewrite(std::string_view rest);

  std::string text_;
  std::vector<std::size_t> added_quotes_;  // The offset of each pair, in order.
  std::size_t value_count_ = 1;
};

}  // namespace ctc
