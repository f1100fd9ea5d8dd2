#pragma once

#include <memory>

#include "backends/gpu/device_backend.h"

namespace ctc {

// For a shared library that exports ctc_conform_loss_device_f32. Throws InputError.
[[nodiscard]] std::unique_ptr<Backend> make_device_plugin(const std::string& library,
                                                          DevicePlatform platform);

}  // namespace ctc
