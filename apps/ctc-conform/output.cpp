#include "output.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "base/files.h"
#include "base/text.h"

namespace ctc {
namespace {

void print(std::string_view text) {
  if (write_all(STDOUT_FILENO, text)) return;
  throw InputError("standard output", "cannot write: " + std::generic_category().message(errno));
}

}  // namespace

Output::Output(std::string json_file) : json_file_(std::move(json_file)) {
  if (wants_json() && wants_text()) check_writable(json_file_);
}

bool Output::wants_colour() {
  const char* no_colour = std::getenv("NO_COLOR");
  return isatty(STDOUT_FILENO) == 1 && (no_colour == nullptr || *no_colour == '\0');
}

void Output::protect(const std::filesystem::path& input) const {
  std::error_code ignored;
  if (wants_text() && std::filesystem::equivalent(json_file_, input, ignored)) {
    throw InputError("--json " + json_file_, "this is one of the input files, and would be lost",
                     "name another file");
  }
}

void Output::text(std::string_view text) const {
  if (wants_text()) print(text);
}

void Output::json(const Json& document) const {
  if (!wants_json()) return;
  if (wants_text()) {
    write_file_whole(json_file_, pretty_json(document));
  } else {
    print(pretty_json(document));
  }
}

void print_error(const InputError& error) {
  std::string text = "error: " + printable(error.what()) + '\n';
  if (!error.help().empty()) text += "help: " + printable(error.help()) + '\n';
  static_cast<void>(write_all(STDERR_FILENO, text));
}

}  // namespace ctc
