#include "base/json_dialect.h"

#include <fmt/format.h>
#include <boost/locale/encoding_utf.hpp>

#include <algorithm>

#include "base/input_error.h"
#include "base/limits.h"
#include "base/spelling.h"

namespace ctc {
namespace {

using namespace std::string_view_literals;

constexpr auto kNotFound = std::string_view::npos;

template <class Unit>
std::string utf8_from(std::string_view bytes, bool big_endian) {
  namespace conv = boost::locale::conv;
  std::vector<Unit> units(bytes.size() / sizeof(Unit));
  for (std::size_t i = 0; i < units.size() * sizeof(Unit); ++i) {
    const std::size_t place = big_endian ? sizeof(Unit) - 1 - i % sizeof(Unit) : i % sizeof(Unit);
    units[i / sizeof(Unit)] |=
        static_cast<Unit>(std::uint32_t{static_cast<unsigned char>(bytes[i])} << (8 * place));
  }
  try {
    if (bytes.size() % sizeof(Unit) != 0) throw conv::conversion_error();
    return conv::utf_to_utf<char>(units.data() + 1, units.data() + units.size(), conv::stop);
  } catch (const conv::conversion_error&) {
    throw InputError("", fmt::format("the file starts as UTF-{}, but is not", 8 * sizeof(Unit)),
                     "it may have been cut off");
  }
}

// Each of these takes text that starts with its kind of token. An unfinished one is left to the
// parser, whose error names it.

std::size_t string_length(std::string_view text) {
  std::size_t at = 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

std::size_t comment_length(std::string_view text) {
  if (text.starts_with("//")) return std::min(text.find_first_of("\r\n"), text.size());
  const std::size_t end = text.starts_with("/*") ? text.find("*/", 2) : kNotFound;
  return end == kNotFound ? 0 : end + 2;
}

bool is_json_space(char letter) {
  return letter == ' ' || letter == '\n' || letter == '\r' || letter == '\t';
}

std::size_t word_length(std::string_view text) {
  const auto ends_word = [](char letter) {
    return letter == ',' || letter == ']' || letter == '}' || letter == '[' || letter == '{' ||
           letter == ':' || letter == '"' || letter == '/' || is_json_space(letter);
  };
  return std::max<std::size_t>(std::ranges::find_if(text, ends_word) - text.begin(), 1);
}

}  // namespace

PlainJson::PlainJson(std::string_view saved) {
  check_memory(3 * static_cast<double>(saved.size()), "reading the JSON");
  if (saved.starts_with("\xFF\xFE\0\0"sv) || saved.starts_with("\0\0\xFE\xFF"sv)) {
    rewrite(utf8_from<char32_t>(saved, saved[0] == '\0'));
  } else if (saved.starts_with("\xFF\xFE") || saved.starts_with("\xFE\xFF")) {
    rewrite(utf8_from<char16_t>(saved, saved[0] == '\xFE'));
  } else {
    rewrite(saved.substr(saved.starts_with("\xEF\xBB\xBF") ? 3 : 0));
  }
  if (const std::size_t nul = text_.find('\0'); nul != kNotFound) {
    throw InputError(place_at(nul), "this is a NUL byte, which JSON cannot hold",
                     "the file may be binary, or UTF-16 with no byte-order mark; save it as UTF-8");
  }
}

void PlainJson::rewrite(std::string_view rest) {
  text_.reserve(rest.size());
  std::size_t last_token = kNotFound;
  bool after_item_and_comma = false;
  while (!rest.empty()) {
    const char first = rest[0];
    if (const std::size_t length = first == '/' ? comment_length(rest) : 0) {
      for (const char letter : rest.substr(0, length)) text_ += letter == '\n' ? '\n' : ' ';
      rest.remove_prefix(length);
      continue;
    }
    const std::string_view token =
        rest.substr(0, first == '"' ? string_length(rest) : word_length(rest));
    rest.remove_prefix(token.size());
    if (!is_json_space(first)) {
      if (after_item_and_comma && (first == ']' || first == '}')) text_[last_token] = ' ';
      after_item_and_comma =
          first == ',' && last_token != kNotFound && "[{,:"sv.find(text_[last_token]) == kNotFound;
      last_token = text_.size();
      value_count_ += first == ',' || first == '[' || first == ':' ? 1 : 0;
    }
    if (non_finite_named(token)) {
      added_quotes_.push_back(text_.size());
      text_.append(1, '"').append(token).append(1, '"');
    } else {
      text_ += token;
    }
  }
}

std::string PlainJson::place_at(std::size_t offset) const {
  const std::string_view before = std::string_view(text_).substr(0, offset);
  const std::size_t line_start = before.rfind('\n') + 1;
  const auto pairs =
      static_cast<std::size_t>(std::ranges::count_if(added_quotes_, [&](std::size_t quote) {
        return quote >= line_start && quote + 1 < before.size();
      }));
  return fmt::format("line {}, column {}", std::ranges::count(before, '\n') + 1,
                     before.size() - line_start - 2 * pairs + 1);
}

}  // namespace ctc
