#include "contract/backend_name.h"

#include <algorithm>
#include <string_view>

namespace ctc {

// Either path may hold a colon or an at sign, so the file ends at the first ".py:".
std::optional<PythonBackendName> split_python_name(const std::string& name) {
  constexpr std::string_view kPrefix = "python:";
  constexpr std::string_view kFileEnd = ".py:";
  PythonBackendName parts;
  std::string rest = name;
  if (name.starts_with(kPrefix)) {
    const std::size_t end = name.find(kFileEnd);
    if (end == std::string::npos) return std::nullopt;
    parts.file = name.substr(kPrefix.size(), end + kFileEnd.size() - 1 - kPrefix.size());
    rest = name.substr(end + kFileEnd.size());
  }
  const std::size_t at = rest.find('@');
  const std::string word = rest.substr(0, at);
  if (at != std::string::npos) parts.interpreter = rest.substr(at + 1);
  if (word.empty() || (at != std::string::npos && parts.interpreter.empty())) return std::nullopt;
  if (parts.file.empty() && std::ranges::count(kFrameworks, word) == 0) return std::nullopt;
  parts.family = parts.file.empty() ? word : "python";
  if (!parts.file.empty()) parts.function = word;
  return parts;
}

std::string short_backend_name(const std::string& name) {
  if (name.find_first_of("@/") == std::string::npos) return name;
  std::string plain = name;
  if (const auto parts = split_python_name(name); parts && !parts->interpreter.empty())
    plain.resize(name.size() - parts->interpreter.size() - 1);
  const std::size_t last_slash = plain.rfind('/');
  if (last_slash == std::string::npos) return plain;
  return plain.substr(0, plain.find(':') + 1) + plain.substr(last_slash + 1);
}

}  // namespace ctc
