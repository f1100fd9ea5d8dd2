#pragma once

#include <cstddef>

#include "cuda/emulator/faults.h"

namespace ctc::gpu::emulator {

// What a block may have, unless the program has asked for more with cudaFuncSetAttribute. We
// cannot tell which kernel it asked for, so that holds for all.
[[nodiscard]] std::size_t most_shared_bytes();

// Starts a launch with so much dynamic shared memory.
void prepare_shared_memory(std::size_t dynamic_bytes);

// For a launch's first write to a word. Static variables count toward the limit once they are used.
void note_use_of_shared(const volatile void* address, CodeAddress code);

}  // namespace ctc::gpu::emulator
