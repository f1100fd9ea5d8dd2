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

}  // namespace ctc
