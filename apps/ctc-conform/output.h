#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/input_error.h"
#include "base/json.h"

namespace ctc {

// Where a command's text and JSON go. Writing throws InputError if it fails.
class Output {
 public:
  // `json_file` is the value of --json: empty, a path, or "-" for standard output, which then
  // holds JSON alone.
  explicit Output(std::string json_file);

  [[nodiscard]] bool wants_json() const { return !json_file_.empty(); }
  [[nodiscard]] bool wants_text() const { return json_file_ != "-"; }
  [[nodiscard]] static bool wants_colour();

  // Refuses to replace `input` with the JSON.
  void protect(const std::filesystem::path& input) const;

  void text(std::string_view text) const;
  void json(const Json& document) const;

 private:
  std::string json_file_;
};

void print_error(const InputError& error);

}  // namespace ctc
