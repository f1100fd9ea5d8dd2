#include "base/input_error.h"

#include <utility>

namespace ctc {

InputError::InputError(const std::string& place, const std::string& message, std::string help)
    : std::runtime_error(place.empty() ? message : place + ": " + message),
      help_(std::move(help)) {}

InputError InputError::inside(const std::string& outer_place) const {
  return {outer_place, what(), help_};
}

}  // namespace ctc
