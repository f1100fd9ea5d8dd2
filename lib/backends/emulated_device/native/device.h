#pragma once

#include <c10/core/Allocator.h>
#include <c10/util/Exception.h>
#include <ctc_emulated_device/bridge.h>
#include <ctc_emulated_device/cuda.h>

#include <string>

namespace ctc::emulated_device {

[[nodiscard]] c10::Allocator& device_allocator();

// For what a real device could do and this one cannot. The call is then `unsupported`.
[[noreturn]] inline void decline(const std::string& what) {
  const std::string reason = "the emulated device lacks " + what;
  ctc_bridge_decline(reason.c_str());
  C10_THROW_ERROR(NotImplementedError, reason);
}

}  // namespace ctc::emulated_device
