#pragma once

#include <array>
#include <optional>
#include <string>

namespace ctc {

// The parts of a name such as "torch@PATH" or "python:FILE.py:FUNCTION@PATH".
struct PythonBackendName {
  std::string family;  // "python", or the framework's package.
  std::string file;
  std::string function;
  std::string interpreter;  // Empty if none is given.
};
inline constexpr std::array kFrameworks{"torch", "tensorflow", "optax", "keras"};
[[nodiscard]] std::optional<PythonBackendName> split_python_name(const std::string& name);

// The name with no folders or interpreter in it, as in "plugin:mine.so" or "torch", which is the
// same on every machine.
[[nodiscard]] std::string short_backend_name(const std::string& name);

}  // namespace ctc
