#pragma once

#include <string>
#include <vector>

// Builds a user's CUDA files into a shared library, in the cache. Each function throws InputError,
// with the compiler's own words if it failed.

namespace ctc {

struct CudaSources {
  std::vector<std::string> files;
  std::vector<std::string> flags;  // Such as -Iinclude and -DBLOCK=128.

  [[nodiscard]] bool is_built() const;  // It is one shared library.
};

// From "ctc.cu,more.cu,-Iinclude,-DBLOCK=128".
[[nodiscard]] CudaSources read_cuda_sources(const std::string& list);

[[nodiscard]] std::string build_for_gpu(const CudaSources& sources);
[[nodiscard]] std::string build_for_emulator(const CudaSources& sources);

}  // namespace ctc
