#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "cuda/device.h"

namespace ctc::gpu {

inline void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  const std::string message = std::string(action) + ": " + cudaGetErrorString(status) + " (" +
                              cudaGetErrorName(status) + ")";
  if (status == cudaErrorIllegalAddress || status == cudaErrorMisalignedAddress)
    throw KernelFault(message);
  throw DeviceError(message);
}

}  // namespace ctc::gpu
