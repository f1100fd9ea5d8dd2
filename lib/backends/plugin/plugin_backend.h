#pragma once

#include <memory>
#include <string>

#include "worker/backend.h"

namespace ctc {

// The user's shared library; see ctc-conform/plugin.h. Throws InputError if it cannot be loaded.
[[nodiscard]] std::unique_ptr<Backend> make_plugin_backend(const std::string& file);

}  // namespace ctc
