#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cuda/device.h"
#include "cuda/emulator/debug_info.h"

// What the emulator has found since it was last asked.

namespace ctc::gpu::emulator {

// Notes a fault, once for each kind and place. `describe` completes "the backend …", and is not
// called for a repeat. `other` is for a second place, as of a race's earlier access.
void note_fault(const char* kind, CodeAddress code, CodeAddress other,
                const std::function<std::string()>& describe);

// After some faults a GPU would run nothing more. Launches are then dropped until take_faults.
void halt_device();
[[nodiscard]] bool is_halted();

void note_lack(const char* what, CodeAddress code = nullptr);

// Throws Unsupported if the emulator lacked something, since no verdict would be safe then.
[[nodiscard]] std::vector<FaultInSource> take_faults();

}  // namespace ctc::gpu::emulator
