#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace ctc {

// `text` with control characters and broken UTF-8 written as escapes, so that a case's name or a
// backend's error cannot move the cursor or forge a line of output.
[[nodiscard]] std::string printable(std::string_view text);

// `text`, cut at a character boundary and ended with "..." if it is longer than `limit` bytes.
[[nodiscard]] std::string shortened(std::string_view text, std::size_t limit);

// Without their line feeds.
[[nodiscard]] std::vector<std::string_view> lines_of(std::string_view text);

// `text`, made printable and broken at spaces into whole lines of at most 100 columns.
[[nodiscard]] std::string wrapped(std::string_view text, std::size_t first_indent,
                                  std::size_t indent);

[[nodiscard]] bool is_alphanumeric(char letter);
[[nodiscard]] std::string lowercase(std::string_view text);

// "a, b or c", for the conjunction "or".
[[nodiscard]] std::string listed(const std::vector<std::string>& items,
                                 std::string_view conjunction);

// "1 frame", "2 frames", "2 classes".
[[nodiscard]] std::string counted(std::size_t count, std::string_view noun);

// Help for a word that is not among `choices`: the nearest one, or else all of them.
[[nodiscard]] std::string suggestion(std::string_view word,
                                     const std::vector<std::string>& choices);

}  // namespace ctc
