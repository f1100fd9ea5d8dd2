#pragma once

#include <cstdlib>
#include <string>

// POSIX has this variable, but puts it in no header.
extern "C" char** environ;  // NOLINT(readability-redundant-declaration)

namespace ctc {

// Each entry is "NAME=VALUE", and the last is null.
inline char** environment() { return environ; }

// Empty if it is not set.
[[nodiscard]] inline std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace ctc
