#pragma once

#include "cuda/emulator/include/cuda_emulator/runtime_api.h"

namespace ctc::gpu::emulator {

// Keeps the error for cudaGetLastError, and gives it back.
cudaError_t fail(cudaError_t error);

}  // namespace ctc::gpu::emulator
