#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ctc::gpu::emulator {

// A word, a number, a literal, or one character of punctuation.
struct Token {
  std::string_view before;  // Spaces, and the preprocessor's lines, which keep the line numbers.
  std::string text;
  std::string_view file;  // As its line marker has it, in quotes.
  int line = 0;
  bool in_system_header = false;

  [[nodiscard]] const char* start_in_source() const { return before.data() + before.size(); }
};

// The tokens of preprocessed C++, which must outlive them. The last one has no text.
class Tokens {
 public:
  using Texts = std::initializer_list<std::string_view>;
  enum class Of { all_files, users_files };

  explicit Tokens(std::string_view source, Of files = Of::all_files);

  [[nodiscard]] std::size_t last() const { return tokens_.size() - 1; }
  Token& operator[](std::size_t i) { return tokens_[i]; }
  const Token& operator[](std::size_t i) const { return tokens_[i]; }

  // These take any index, even one that is out of range.
  [[nodiscard]] bool is(std::size_t i, Texts texts) const;
  [[nodiscard]] bool is_word(std::size_t i) const;
  // The bracket that closes the one at `i`; `i` itself for any other token.
  [[nodiscard]] std::size_t end_of(std::size_t i) const;
  // The first of `texts` from `i` on that is in no brackets; else `last`.
  [[nodiscard]] std::size_t find(std::size_t i, Texts texts) const;
  // Whether one of `texts` lies from `first` to before `end`, in no brackets.
  [[nodiscard]] bool has(std::size_t first, std::size_t end, Texts texts) const;

  // Where the declaration that has the token at `i` starts.
  [[nodiscard]] std::size_t start_of_declaration(std::size_t i) const;
  // The "(" of the function that is declared from `first` on; `last` if it is no function.
  [[nodiscard]] std::size_t parameters_of(std::size_t first) const;
  // The "{" of a function's body, or its ";".
  [[nodiscard]] std::size_t body_after(std::size_t parameters) const;
  // The names of the variables that are declared from `first` to the ";" at `end`.
  [[nodiscard]] std::vector<std::size_t> variables_in(std::size_t first, std::size_t end) const;

  // On one line.
  [[nodiscard]] std::string text_of(std::size_t first, std::size_t end) const;
  // Removes the tokens, and gives their text.
  std::string take(std::size_t first, std::size_t end);
  // Not until `join`, so that brackets can still be matched.
  void insert_after(std::size_t i, std::string text);
  [[nodiscard]] std::string join() &&;

 private:
  std::vector<Token> tokens_;
  std::vector<std::pair<std::size_t, std::string>> insertions_;
};

}  // namespace ctc::gpu::emulator
