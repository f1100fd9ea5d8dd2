#pragma once

#include <cstddef>

// The device that is emulated. This is the one table of its limits, which are those of compute
// capability 9.0 in CUDA's programming guide.

inline namespace emulated_cuda {

struct cudaDeviceProp {
  char name[256] = "emulated H100";
  int major = 9;
  int minor = 0;
  int warpSize = 32;
  int maxThreadsPerBlock = 1024;
  int maxThreadsDim[3] = {1024, 1024, 64};
  int maxGridSize[3] = {2147483647, 65535, 65535};
  std::size_t sharedMemPerBlock = 48 << 10;
  std::size_t sharedMemPerBlockOptin = 227 << 10;
  std::size_t sharedMemPerMultiprocessor = 228 << 10;
  std::size_t reservedSharedMemPerBlock = 1 << 10;
  std::size_t totalConstMem = 64 << 10;
  int maxThreadsPerMultiProcessor = 2048;
  int maxBlocksPerMultiProcessor = 32;
  int regsPerBlock = 64 << 10;
  int regsPerMultiprocessor = 64 << 10;
  int l2CacheSize = 50 << 20;
  int unifiedAddressing = 1;
  int managedMemory = 1;
  int concurrentKernels = 1;
  int canMapHostMemory = 1;
  int cooperativeLaunch = 0;  // Blocks run one at a time.

  // These two are far less than an H100's, so that what a program sizes by them stays small.
  int multiProcessorCount = 4;
  std::size_t totalGlobalMem = std::size_t{4} << 30U;

  static constexpr std::size_t kMostParameterBytes = 32764;
};

}  // namespace emulated_cuda
