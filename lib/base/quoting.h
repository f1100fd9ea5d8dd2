#pragma once

#include <string>
#include <string_view>
#include <vector>

// Text from a user or a backend, made fit for a language in which it must stay text. Control
// characters and broken UTF-8 are shown as printable() shows them, except where the exact bytes
// are promised.

namespace ctc {

// For an element or a quoted attribute of HTML or XML.
[[nodiscard]] std::string markup_text(std::string_view text);

// For the middle of a Markdown paragraph.
[[nodiscard]] std::string markdown_text(std::string_view text);

// Markdown code, where a site makes no links and notifies nobody. A block keeps its lines.
[[nodiscard]] std::string code_span(std::string_view text);
[[nodiscard]] std::string code_block(std::string_view text, std::string_view language);

// What bash reads back as exactly these bytes, on one line.
[[nodiscard]] std::string shell_word(std::string_view text);
[[nodiscard]] std::string shell_command(const std::vector<std::string>& words);

// A Python string, with its quotes, that names the file with exactly these bytes.
[[nodiscard]] std::string python_string(std::string_view text);

}  // namespace ctc
