#include "cuda/emulator/tokens.h"

#include <algorithm>
#include <cctype>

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

}  // namespace

std::vector<Token> split_into_tokens(std::string_view source) {
  std::vector<Token> tokens;
  bool in_system_header = false;
  while (true) {
    std::size_t start = 0;
    for (; start < source.size(); ++start) {
      if (source[start] == '#') {
        const std::string_view line = source.substr(start, source.find('\n', start) - start);
        // A line marker ends with flags, of which 3 is for a system header.
        if (line.size() > 2 && is_digit(line[2]))
          in_system_header = line.find(" 3", line.rfind('"')) != std::string_view::npos;
        start += line.size() - 1;
      } else if (std::isspace(static_cast<unsigned char>(source[start])) == 0) {
        break;
      }
    }
    const std::size_t length = start < source.size() ? length_of_token(source.substr(start)) : 0;
    tokens.push_back(
        {source.substr(0, start), std::string(source.substr(start, length)), in_system_header});
    if (length == 0) return tokens;
    source.remove_prefix(start + length);
  }
}

bool is_word(const Token& token) {
  return !token.text.empty() && is_in_word(token.text[0]) && !is_digit(token.text[0]);
}

}  // namespace ctc::gpu::emulator
