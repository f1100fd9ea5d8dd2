#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ctc::gpu::emulator {

// A word, a number, a literal, or one character of punctuation.
struct Token {
  std::string_view before;  // Spaces, and the preprocessor's lines, which keep the line numbers.
  std::string text;
  bool in_system_header = false;
};

// Of preprocessed C++, which must outlive them. The last one has no text.
[[nodiscard]] std::vector<Token> split_into_tokens(std::string_view source);

[[nodiscard]] bool is_word(const Token& token);

}  // namespace ctc::gpu::emulator
