#pragma once

#include <array>

#include "judge/reference.h"

namespace ctc {

// A backend whose worker is built with the program. These run when no -b is given.
struct BuiltInBackend {
  const char* name;
  const char* if_missing = "its worker is not beside the program";
  const char* remedy = "keep the files of build/bin together";
  Oracle oracle = Oracle::fast;
};

inline constexpr std::array kBuiltInBackends{
    BuiltInBackend{.name = "cpu", .oracle = Oracle::independent},
    BuiltInBackend{
        "libtorch", "this build has no LibTorch",
        "run scripts/ctc-conform, which installs one, or configure with -DCTC_LIBTORCH=FOLDER"},
    BuiltInBackend{"cuda", "this build has no GPU code, since it found no CUDA Toolkit",
                   "put nvcc 12 or later on the PATH, and configure again"},
    BuiltInBackend{"cuda-emulated"},
    BuiltInBackend{"cudnn",
                   "this build has no GPU code for cuDNN, which needs the CUDA Toolkit and cuDNN 9",
                   "put nvcc on the PATH, and configure with -DCTC_CUDNN=FOLDER"}};

}  // namespace ctc
