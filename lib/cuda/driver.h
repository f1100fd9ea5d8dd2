#pragma once

#include <string>

namespace ctc {

struct GpuCount {
  int count = 0;
  std::string why_none;
};

// Asks the NVIDIA driver, which is loaded at run time, so that this builds and starts anywhere.
// For workers only: the main program must never initialise CUDA.
[[nodiscard]] GpuCount count_gpus(const char* driver_library = "libcuda.so.1");

// Whether an error's number, which the driver and the runtime share, blames a kernel's access or
// instruction.
[[nodiscard]] constexpr bool is_kernel_fault(int error) {
  constexpr int kContained = 226;
  constexpr int kIllegalAddress = 700;
  constexpr int kHardwareStackError = 714;  // The next five are of the same kind.
  constexpr int kTensorMemoryLeak = 721;
  return error == kContained || error == kIllegalAddress || error == kTensorMemoryLeak ||
         (error >= kHardwareStackError && error <= kHardwareStackError + 5);
}

}  // namespace ctc
