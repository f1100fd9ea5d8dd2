#include "cuda/emulator/tokens.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <set>

namespace ctc::gpu::emulator {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_in_word(char letter) {
  const auto byte = static_cast<unsigned char>(letter);
  return std::isalnum(byte) != 0 || letter == '_' || letter == '$' || byte >= 0x80;
}

std::size_t length_of_literal(std::string_view rest) {
  std::size_t end = 1;
  while (end < rest.size() && rest[end] != rest[0] && rest[end] != '\n')
    end += rest[end] == '\\' ? 2 : 1;
  return std::min(end + 1, rest.size());
}

std::size_t length_of_token(std::string_view rest) {
  if (rest[0] == '"' || rest[0] == '\'') return length_of_literal(rest);
  std::size_t end = 0;
  while (end < rest.size() && (is_in_word(rest[end]) || (is_digit(rest[0]) && rest[end] == '\'')))
    ++end;
  const std::string_view word = rest.substr(0, end);
  if (!word.ends_with('R') || end > 3 || !rest.substr(end).starts_with('"'))
    return std::max<std::size_t>(end, 1);
  // A raw string.
  std::string closing(rest.substr(end, rest.find('(') - end));
  closing.front() = ')';
  closing += '"';
  return std::min(rest.find(closing), rest.size() - closing.size()) + closing.size();
}

// Follows the preprocessor's line markers, such as: # 12 "ctc.cu" 1 3
struct Position {
  std::string_view file;
  int line = 1;
  bool in_system_header = false;
  std::set<std::string_view> system_headers;

  void read_directive(std::string_view text) {
    const std::size_t open = text.find('"');
    if (text.size() < 3 || !is_digit(text[2]) || open == std::string_view::npos) return;
    std::from_chars(text.data() + 2, text.data() + open, line);
    --line;  // For the marker's own newline.
    file = text.substr(open, text.rfind('"') + 1 - open);
    // 1 enters a file, and 3 is the system's. GCC also gives a 3 alone for a system header's macro.
    if (text.substr(open + file.size()).starts_with(" 1 3")) system_headers.insert(file);
    in_system_header = system_headers.contains(file);
  }
};

// These are followed by brackets that are not a function's.
bool is_specifier(const Tokens& tokens, std::size_t i) {
  return tokens.is(i, {"__attribute__", "alignas", "decltype", "__typeof__", "__launch_bounds__"});
}

}  // namespace

Tokens::Tokens(std::string_view source, Of files) {
  Position at;
  while (true) {
    std::size_t start = 0;
    for (; start < source.size(); ++start) {
      if (source[start] == '#') {
        const std::string_view line = source.substr(start, source.find('\n', start) - start);
        at.read_directive(line);
        start += line.size() - 1;
      } else if (source[start] == '\n') {
        ++at.line;
      } else if (std::isspace(static_cast<unsigned char>(source[start])) == 0) {
        break;
      }
    }
    const std::size_t length = start < source.size() ? length_of_token(source.substr(start)) : 0;
    const std::string_view text = source.substr(start, length);
    if (files == Of::all_files || !at.in_system_header || length == 0) {
      tokens_.push_back(
          {source.substr(0, start), std::string(text), at.file, at.line, at.in_system_header});
    }
    if (length == 0) return;
    at.line += static_cast<int>(std::ranges::count(text, '\n'));
    source.remove_prefix(start + length);
  }
}

bool Tokens::is(std::size_t i, Texts texts) const {
  return i < last() && std::ranges::find(texts, tokens_[i].text) != texts.end();
}

bool Tokens::is_word(std::size_t i) const {
  return i < last() && is_in_word(tokens_[i].text[0]) && !is_digit(tokens_[i].text[0]);
}

std::size_t Tokens::end_of(std::size_t i) const {
  for (int depth = 0; i < last(); ++i) {
    depth += static_cast<int>(is(i, {"(", "[", "{"})) - static_cast<int>(is(i, {")", "]", "}"}));
    if (depth <= 0) break;
  }
  return i;
}

std::size_t Tokens::find(std::size_t i, Texts texts) const {
  while (i < last() && !is(i, texts)) i = end_of(i) + 1;
  return std::min(i, last());
}

bool Tokens::has(std::size_t first, std::size_t end, Texts texts) const {
  while (first < end && !is(first, texts)) first = end_of(first) + 1;
  return first < end;
}

std::size_t Tokens::start_of_declaration(std::size_t i) const {
  while (i > 0 && !is(i - 1, {";", "{", "}"})) --i;
  return i;
}

std::size_t Tokens::parameters_of(std::size_t first) const {
  int angles = 0;
  for (std::size_t i = first; i < last() && !is(i, {";", "{", "}"}); i = end_of(i) + 1) {
    if (is(i, {"operator"})) return find(i + 2, {"(", ";"});
    angles += static_cast<int>(is(i, {"<"})) - static_cast<int>(is(i, {">"}));
    if (angles > 0) continue;
    if (is(i, {"="})) break;
    if (is(i, {"("}) && (i == first || !is_specifier(*this, i - 1)))
      return is(i + 1, {"*", "&"}) ? last() : i;
  }
  return last();
}

std::size_t Tokens::body_after(std::size_t parameters) const {
  bool has_initialisers = false;
  std::size_t i = parameters;
  for (; i < last() && !is(i, {";"}); i = end_of(i) + 1) {
    has_initialisers = has_initialisers || (is(i, {":"}) && !is(i + 1, {":"}) && !is(i - 1, {":"}));
    if (is(i, {"{"}) && (!has_initialisers || is(i - 1, {")", "}", "."}))) break;
  }
  return std::min(i, last());
}

std::vector<std::size_t> Tokens::variables_in(std::size_t first, std::size_t end) const {
  std::vector<std::size_t> names;
  int angles = 0;
  bool is_past_name = false;
  for (std::size_t i = first; i < end; i = end_of(i) + 1) {
    if (!is_past_name) angles += static_cast<int>(is(i, {"<"})) - static_cast<int>(is(i, {">"}));
    if (is(i, {","})) is_past_name = false;
    if (is_past_name || angles != 0) continue;
    // A pointer to a function or to an array has its name in brackets.
    const bool is_in_brackets = is(i, {"("}) && is(i + 1, {"*"});
    const std::size_t name = is_in_brackets ? find(i + 1, {")", "["}) - 1 : i;
    const std::size_t next = name + 1;
    const bool is_type = is(name - 1, {"struct", "union", "class"});
    const bool ends_here = is(next, {"__attribute__", "alignas"})
                               ? is(end_of(next + 1) + 1, {"=", ",", ";"})
                               : is(next, {"=", ",", ";", "[", "{"});
    is_past_name = is_word(name) && !is_type && !is(name, {"struct", "union", "class"}) &&
                   (ends_here || is_in_brackets);
    if (is_past_name) names.push_back(name);
  }
  return names;
}

std::string Tokens::text_of(std::size_t first, std::size_t end) const {
  std::string text;
  for (std::size_t i = first; i < std::min(end, last()); ++i)
    text += (tokens_[i].before.empty() ? "" : " ") + tokens_[i].text;
  return text;
}

std::string Tokens::take(std::size_t first, std::size_t end) {
  std::string text = text_of(first, end);
  for (std::size_t i = first; i < std::min(end, last()); ++i) tokens_[i].text.clear();
  return text;
}

void Tokens::insert_after(std::size_t i, std::string text) {
  if (i < last()) insertions_.emplace_back(i, std::move(text));
}

std::string Tokens::join() && {
  for (const auto& [i, more] : insertions_) tokens_[i].text += more;
  std::string text;
  for (const Token& token : tokens_) text.append(token.before).append(token.text);
  return text;
}

}  // namespace ctc::gpu::emulator
