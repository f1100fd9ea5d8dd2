#pragma once

#include <stdexcept>
#include <string>

namespace ctc {

// Something wrong in what the user gave: a file, a field or a flag.
class InputError : public std::runtime_error {
 public:
  // `place` leads from the file to the field, as in "cases/a.json: /labels/0". It may be empty.
  InputError(const std::string& place, const std::string& message, std::string help = "");

  // How to put it right. Empty when the message says it all.
  [[nodiscard]] const std::string& help() const { return help_; }

  // The same error, seen from the file or field that holds its place.
  [[nodiscard]] InputError inside(const std::string& outer_place) const;

 private:
  std::string help_;
};

// What `action` returns. An InputError from it is thrown again, as seen from `place`.
template <class Action>
auto at_place(const std::string& place, Action action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw error.inside(place);
  }
}

}  // namespace ctc
