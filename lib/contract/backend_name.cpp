#include "contract/backend_name.h"

#include <string_view>

namespace ctc {

BackendName split_backend_name(const std::string& name) {
  const std::size_t end = name.find_first_of(":@");
  if (end == std::string::npos || end + 1 == name.size()) return {name};
  const std::string family = name.substr(0, end);
  const std::string rest = name.substr(end + 1);
  if (name[end] == '@') return {.family = family, .interpreter = rest};
  if (const std::size_t at = rest.find(".cu@");
      family == "torch-emulated" && at != std::string::npos)
    return {
        .family = family, .argument = rest.substr(0, at + 3), .interpreter = rest.substr(at + 4)};
  if (family != "python") return {family, rest};

  // Either path may hold a colon or an at sign, so the file ends at the first ".py:".
  constexpr std::string_view kFileEnd = ".py:";
  const std::size_t file_end = rest.find(kFileEnd);
  if (file_end == std::string::npos) return {name};
  const std::size_t function = file_end + kFileEnd.size();
  const std::size_t at = rest.find('@', function);
  if (function == rest.size() || at == function || at + 1 == rest.size()) return {name};
  return {family, rest.substr(0, function - 1), rest.substr(function, at - function),
          at == std::string::npos ? "" : rest.substr(at + 1)};
}

std::string short_backend_name(const std::string& name) {
  if (name.find_first_of("@/,") == std::string::npos) return name;
  BackendName parts = split_backend_name(name);
  // What follows a CUDA file is how to build it.
  if (const std::size_t end = parts.argument.find(".cu,"); end != std::string::npos)
    parts.argument.resize(end + 3);
  std::string plain = parts.family;
  if (!parts.argument.empty()) plain += ":" + parts.argument.substr(parts.argument.rfind('/') + 1);
  return parts.function.empty() ? plain : plain + ":" + parts.function;
}

}  // namespace ctc
