#pragma once

#include <memory>

#include "backends/gpu/device_backend.h"

namespace ctc {

[[nodiscard]] std::unique_ptr<Backend> make_kernel_backend(DevicePlatform platform);

}  // namespace ctc
