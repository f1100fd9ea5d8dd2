#include "base/identity.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/environment.h"
#include "base/text.h"

namespace ctc {
namespace {

constexpr auto kNowhere = std::string::npos;

// Replaces `word` where it is not part of a longer name.
void replace_word(std::string& text, const std::string& word, std::string_view with) {
  for (std::size_t at = text.find(word); at != kNowhere && !word.empty();
       at = text.find(word, at)) {
    const std::size_t end = at + word.size();
    if ((at > 0 && is_alphanumeric(text[at - 1])) || is_alphanumeric(text[end])) {
      ++at;
    } else {
      text.replace(at, word.size(), with);
      at += with.size();
    }
  }
}

constexpr std::string_view kAroundAPath = " \t\r\n\"'`()[]{}<>,;:=|";

// Whether the last part of a path looks like "kernel.cu" or "libc.so.6", and not like "1/2.5".
bool names_a_file(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  for (std::size_t dot = 1; dot + 1 < name.size(); ++dot) {
    if (name[dot] == '.' && std::isalpha(static_cast<unsigned char>(name[dot + 1])) != 0)
      return true;
  }
  return false;
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
}

bool has_root(std::string_view word) {
  return word.size() > 1 && starts_with_any(word, {"/", "~/", "./", "../", "-I/", "-L/"}) &&
         word.find_first_not_of("/*") != kNowhere;
}

bool is_of_the_system(std::string_view path) {
  return starts_with_any(path, {"/bin/", "/lib/", "/lib64/", "/usr/bin/", "/usr/lib/",
                                "/usr/lib64/", "/usr/include/", "/usr/local/cuda", "/proc/"});
}

std::size_t end_of_word(std::string_view text, std::size_t start) {
  return std::min(text.find_first_of(kAroundAPath, start), text.size());
}

// A folder's name may have spaces. So a path goes on to its closing quote, or else for as long as
// it has reached no file and a slash follows within a few words.
std::size_t end_of_path(std::string_view text, std::size_t start) {
  if (start > 0 && (text[start - 1] == '"' || text[start - 1] == '\'')) {
    const std::size_t quote = text.find_first_of(std::string{text[start - 1], '\n'}, start);
    if (quote != kNowhere && text[quote] != '\n') return quote;
  }
  constexpr int kMostWordsInAName = 4;
  std::size_t end = end_of_word(text, start);
  int words = 0;
  for (std::size_t at = end; at < text.size() && text[at] == ' ' && ++words < kMostWordsInAName &&
                             !names_a_file(text.substr(start, end - start));) {
    const std::string_view word = text.substr(at + 1, end_of_word(text, at + 1) - at - 1);
    if (has_root(word)) break;
    at += 1 + word.size();
    if (word.find('/') == kNowhere) continue;
    end = at;
    words = 0;
  }
  return end;
}

std::string without_folders(std::string_view text) {
  std::string result;
  for (std::size_t at = 0; at < text.size();) {
    std::string_view word = text.substr(at, std::max(end_of_word(text, at), at + 1) - at);
    const bool is_address = result.ends_with("http:") || result.ends_with("https:");
    const bool is_closing_tag = result.ends_with('<') && word.rfind('/') == 0;
    const bool is_path = has_root(word) || (word.find('/') != kNowhere && names_a_file(word));
    if (!is_path || is_address || is_closing_tag || is_of_the_system(word)) {
      result += word;
    } else {
      word = text.substr(at, end_of_path(text, at) - at);
      result += "...";
      if (names_a_file(word)) result += word.substr(word.rfind('/'));
    }
    at += word.size();
  }
  return result;
}

// These account names identify nobody, and hiding them would garble ordinary sentences.
bool is_role(const std::string& user) {
  constexpr std::array kRoles{"root", "user", "runner", "test", "build", "worker", "ci"};
  return std::ranges::find(kRoles, user) != kRoles.end();
}

}  // namespace

Identity Identity::current() {
  const passwd* account = getpwuid(getuid());
  const auto setting = [](const char* name, const char* otherwise) {
    const std::string value = environment_variable(name);
    return value.empty() ? std::string(otherwise) : value;
  };
  Identity identity{setting("USER", account == nullptr ? "" : account->pw_name),
                    setting("HOME", account == nullptr ? "" : account->pw_dir)};
  while (identity.home.ends_with('/')) identity.home.pop_back();
  return identity;
}

std::string Identity::hidden_in(std::string_view text) const {
  std::string result(text);
  replace_word(result, home, "~/home");  // Its own name may look like a file's, as "a.smith" does.
  result = without_folders(result);
  if (!is_role(user)) replace_word(result, user, "USER");
  return result;
}

}  // namespace ctc
