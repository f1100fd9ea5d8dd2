#include "cuda/emulator/rewriter.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "cuda/emulator/tokens.h"

namespace ctc::gpu::emulator {
namespace {

constexpr const char* kEmulator = " ::ctc::gpu::emulator::";

class Rewriter {
 public:
  explicit Rewriter(std::string_view source) : tokens_(split_into_tokens(source)) {}

  std::string run() {
    for (std::size_t i = 0; i < last(); ++i) {
      if (is(i, {"__global__"})) rewrite_kernel(i);
      if (is(i, {"__shared__"})) rewrite_shared(i);
      if (is(i, {"asm", "__asm__", "__asm"}) && !tokens_[i].in_system_header) rewrite_asm(i);
      // Not a macro, since the C++ library uses it as an attribute's name.
      if (is(i, {"__noinline__"}) && !is(i - 1, {"(", ",", "[", ":"})) tokens_[i].text.clear();
      if (is_triple(i, "<") && !is(i - 1, {"operator"})) rewrite_launch(i);
    }
    for (const auto& [i, more] : after_) tokens_[i].text += more;
    std::string text;
    for (const Token& token : tokens_) text.append(token.before).append(token.text);
    return text;
  }

 private:
  using Texts = std::initializer_list<std::string_view>;

  [[nodiscard]] std::size_t last() const { return tokens_.size() - 1; }

  [[nodiscard]] bool is(std::size_t i, Texts texts) const {
    return i < last() && std::ranges::count(texts, tokens_[i].text) > 0;
  }

  [[nodiscard]] bool is_triple(std::size_t i, std::string_view sign) const {
    return is(i, {sign}) && is(i + 1, {sign}) && is(i + 2, {sign});
  }

  // The bracket that closes the one at `i`; `i` itself for any other token.
  [[nodiscard]] std::size_t end_of(std::size_t i) const {
    for (int depth = 0; i < last(); ++i) {
      depth += static_cast<int>(is(i, {"(", "[", "{"})) - static_cast<int>(is(i, {")", "]", "}"}));
      if (depth <= 0) break;
    }
    return i;
  }

  // The first of `texts` from `i` on that is in no brackets.
  [[nodiscard]] std::size_t find(std::size_t i, Texts texts) const {
    while (i < last() && !is(i, texts)) i = end_of(i) + 1;
    return std::min(i, last());
  }

  // Removes the tokens and gives their text, on one line.
  std::string take(std::size_t first, std::size_t end) {
    std::string text;
    for (std::size_t i = first; i < std::min(end, last()); ++i)
      text += (tokens_[i].before.empty() ? "" : " ") + std::exchange(tokens_[i].text, "");
    return text;
  }

  // Not until the end, so that brackets can still be matched.
  void insert_after(std::size_t i, const std::string& text) {
    if (i < last()) after_.emplace_back(i, text);
  }

  void rewrite_kernel(std::size_t i) {
    tokens_[i].text.clear();
    const std::size_t body = find(i, {"{", ";"});
    if (!is(body, {"{"})) return;
    insert_after(body, std::string(kEmulator) + "kernel(__func__, [=]() mutable {");
    insert_after(end_of(body), "); }");
  }

  void rewrite_launch(std::size_t i) {
    std::size_t end = i + 3;
    while (end < last() && !(is_triple(end, ">") && is(end + 3, {"("}))) end = end_of(end) + 1;
    if (end >= last()) return;
    const std::string configuration = take(i + 3, end);
    take(i, end + 3);
    insert_after(end_of(end + 3), "," + std::string(kEmulator) + "launch(" + configuration + ")");
  }

  void rewrite_shared(std::size_t keyword) {
    std::size_t first = keyword;
    while (first > 0 && !is(first - 1, {";", "{", "}"})) --first;
    const std::size_t end = find(keyword, {";"});
    bool is_dynamic = false;
    std::string references;
    std::size_t name = keyword;
    int angles = 0;
    for (std::size_t i = first; i <= end && i < last(); i = end_of(i) + 1) {
      is_dynamic = is_dynamic || is(i, {"extern"});
      angles += static_cast<int>(is(i, {"<"})) - static_cast<int>(is(i, {">"}));
      if (is(i, {"extern", "static"})) tokens_[i].text.clear();
      if (is(i, {"alignas"})) take(i, end_of(i + 1) + 1);
      if (is_word(tokens_[i]) && !is(i + 1, {"("})) name = i;
      if (angles == 0 && is(i, {",", ";"})) references += reference_to(tokens_[name], is_dynamic);
    }
    tokens_[keyword].text = "typedef";
    insert_after(end, references);
  }

  // Renames the variable to a type, and declares it anew.
  static std::string reference_to(Token& token, bool is_dynamic) {
    const std::string name = token.text;
    const std::string type = token.text += "_shared_type";
    const std::string address =
        is_dynamic ? "dynamic_shared()" : "static_shared(\"" + name + "\", sizeof(" + type + "))";
    return " static " + type + "& " + name + " = *(" + type + "*)" + kEmulator + address + ";";
  }

  // PTX has a semicolon, which a compiler's barrier and a symbol's name do not.
  void rewrite_asm(std::size_t i) {
    const std::size_t open = find(i, {"(", ";"});
    const std::size_t close = end_of(open);
    for (std::size_t part = open + 1; part < close && tokens_[part].text.starts_with('"'); ++part) {
      if (tokens_[part].text.find(';') == std::string::npos) continue;
      take(i, close + 1);
      tokens_[i].text = std::string(kEmulator) + "lacks(\"inline PTX\")";
      return;
    }
  }

  std::vector<Token> tokens_;
  std::vector<std::pair<std::size_t, std::string>> after_;
};

}  // namespace

std::string rewrite_cuda(std::string_view preprocessed) { return Rewriter(preprocessed).run(); }

}  // namespace ctc::gpu::emulator
