#pragma once

#include <optional>
#include <string_view>

#include "contract/outcome.h"

// A library reports what happened on a GPU as an ordinary error, and only its text tells the two
// apart. The Python worker has the same rules in device_error.py.

namespace ctc {

enum class DeviceErrorKind {
  memory_fault,  // A kernel broke the rules of memory.
  assertion,     // A kernel's own check failed.
  fatal,         // Another error that the device's context does not survive.
  shortage,      // The device had no room for a buffer or a handle.
};

struct DeviceError {
  DeviceErrorKind kind;
  std::string_view words;  // The part of the message that names it.
};

// These know CUDA's descriptions of errors, and their names in the runtime, the driver and cuDNN.
[[nodiscard]] std::optional<DeviceError> find_device_error(std::string_view message);
[[nodiscard]] std::optional<DeviceErrorKind> device_error_in(std::string_view message);

// Whether an error says that a tensor of the call is in the wrong place. To name a device is not
// enough, since PyTorch starts every error of the runtime with "CUDA error:".
[[nodiscard]] bool is_about_placement(std::string_view message, const Call& call);

// For a call that raised. After such an error its worker must be replaced. A memory fault is also
// added to the reply's faults, and a shortage makes the call a skip.
void note_device_error(Reply& reply);

}  // namespace ctc
