#pragma once

#include <cuda_runtime.h>

#include <string>

#include "cuda/device.h"
#include "cuda/driver.h"

namespace ctc::gpu {

inline void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  const std::string message = std::string(action) + ": " + cudaGetErrorString(status) + " (" +
                              cudaGetErrorName(status) + ")";
  if (is_kernel_fault(status)) throw KernelFault(message);
  throw DeviceError(message);
}

}  // namespace ctc::gpu
