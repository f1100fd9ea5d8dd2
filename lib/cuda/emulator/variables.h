#pragma once

#include "cuda/emulator/scheduler.h"

namespace ctc::gpu::emulator {

// Gives the launch its dynamic shared memory.
void prepare_shared_memory(const Grid& grid);

}  // namespace ctc::gpu::emulator
