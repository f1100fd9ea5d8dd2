#include "execute/same_backend.h"

#include <algorithm>
#include <sstream>

#include "contract/backend_name.h"
#include "worker/child_process.h"

namespace ctc {
namespace {

bool name_one_file(const std::string& first, const std::string& second) {
  std::error_code not_a_file;
  return first == second || std::filesystem::equivalent(first, second, not_a_file);
}

// A CUDA file may be followed by more files and flags, with commas between them.
std::vector<std::string> parts_between_commas(const std::string& argument) {
  std::vector<std::string> parts;
  std::istringstream text(argument);
  for (std::string part; std::getline(text, part, ',');) parts.push_back(part);
  return parts;
}

// The programs of two environments are often links to one file, so only they can tell.
bool have_one_environment(const std::string& first, const std::string& second) {
  if (first == second) return true;
  constexpr const char* kPrintEnvironment =
      "import os, sys; print(ascii(os.path.realpath(sys.prefix)), sys.version)";
  const std::optional<std::string> own = output_of({first, "-c", kPrintEnvironment});
  return own && own == output_of({second, "-c", kPrintEnvironment});
}

}  // namespace

bool are_same_backend(const BackendSpec& first, const BackendSpec& second) {
  const auto parts_of = [](const BackendSpec& backend) {
    BackendName parts = split_backend_name(backend.name);
    if (!backend.kernel_file.empty()) parts.argument = backend.kernel_file;
    return parts;
  };
  const BackendName one = parts_of(first);
  const BackendName other = parts_of(second);
  return one.family == other.family && one.function == other.function &&
         (name_one_file(one.argument, other.argument) ||
          std::ranges::is_permutation(parts_between_commas(one.argument),
                                      parts_between_commas(other.argument), name_one_file)) &&
         have_one_environment(first.interpreter, second.interpreter);
}

}  // namespace ctc
