#pragma once

#include <string>

#include "contract/source_list.h"

// Each function builds a shared library, and returns its path in the cache. It throws InputError,
// with the compiler's own words if that failed.

namespace ctc {

// Flags are written as for nvcc.
struct CudaSources {
  Words files;
  Words cuda_flags;  // For the .cu files.
  Words host_flags;  // For the other files.
  Words link_flags;
};

[[nodiscard]] inline bool is_cuda_file(const std::string& file) { return file.ends_with(".cu"); }

[[nodiscard]] std::string build_for_gpu(const SourceList& list);
[[nodiscard]] std::string build_for_emulator(const CudaSources& sources);
// For our own C++ that calls the emulator, and whose accesses are not to be checked.
[[nodiscard]] std::string build_unchecked(const CudaSources& sources);

}  // namespace ctc
