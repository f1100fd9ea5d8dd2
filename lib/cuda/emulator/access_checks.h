#pragma once

#include "cuda/emulator/memory.h"
#include "cuda/emulator/scheduler.h"

namespace ctc::gpu::emulator {

enum class Use { read, write, atomic };

void check_device_access(Use use, const volatile void* address, std::size_t bytes,
                         std::size_t alignment, CodeAddress code);
void check_access_elsewhere(Use use, const volatile void* address, CodeAddress code);

// Before each access of instrumented code, on the host or in a kernel. It may not return.
inline void check_access(Use use, const volatile void* address, std::size_t bytes,
                         std::size_t alignment, CodeAddress code) {
  if (space.has(address)) return check_device_access(use, address, bytes, alignment, code);
  if (turn.in_kernel && reinterpret_cast<std::uintptr_t>(address) - turn.stack >= turn.stack_bytes)
    check_access_elsewhere(use, address, code);
}

}  // namespace ctc::gpu::emulator
