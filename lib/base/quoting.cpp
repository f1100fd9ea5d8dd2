#include "base/quoting.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace ctc {
namespace {

bool is_among(char letter, std::string_view set) { return set.find(letter) != set.npos; }

// More backticks than `text` has in a row, so that nothing in it ends the code.
std::string fence_for(std::string_view text, std::size_t least) {
  std::string fence(least, '`');
  while (text.find(fence) != std::string_view::npos) fence += '`';
  return fence;
}

std::string with_backslashes(std::string_view text, std::string_view special) {
  std::string result;
  for (const char letter : text) {
    if (is_among(letter, special)) result += '\\';
    result += letter;
  }
  return result;
}

}  // namespace

std::string markup_text(std::string_view text) {
  std::string result;
  for (const char letter : printable(text)) {
    switch (letter) {
      case '&': result += "&amp;"; break;
      case '<': result += "&lt;"; break;
      case '>': result += "&gt;"; break;
      case '"': result += "&quot;"; break;
      case '\'': result += "&#39;"; break;
      default: result += letter;
    }
  }
  return result;
}

std::string markdown_text(std::string_view text) {
  return with_backslashes(printable(text), "\\`*_[]<>#|&~$");
}

std::string code_span(std::string_view text) {
  const std::string shown = text.empty() ? " " : printable(text);
  const std::string fence = fence_for(shown, 1);
  return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "", shown);
}

std::string code_block(std::string_view text, std::string_view language) {
  std::string shown;
  for (const std::string_view line : lines_of(text)) shown += printable(line) + '\n';
  return fmt::format("{0}{1}\n{2}{0}", fence_for(shown, 3), language, shown);
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](char letter) {
    return is_alphanumeric(letter) || is_among(letter, "@%+=:,./_-");
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  if (printable(text) == text && text.find('\'') == std::string_view::npos)
    return fmt::format("'{}'", text);
  return fmt::format("$'{}'", printable(with_backslashes(text, "\\'")));
}

std::string shell_command(const std::vector<std::string>& words) {
  std::string command;
  for (const std::string& word : words) command += (command.empty() ? "" : " ") + shell_word(word);
  return command;
}

std::string python_string(std::string_view text) {
  const std::string escaped = with_backslashes(text, "\\\"");
  if (printable(text) == text) return fmt::format("\"{}\"", escaped);
  std::string bytes;
  for (const char letter : escaped) bytes += printable({&letter, 1});
  return fmt::format(R"(b"{}".decode(errors="surrogateescape"))", bytes);
}

}  // namespace ctc
