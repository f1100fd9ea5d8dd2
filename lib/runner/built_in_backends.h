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
        "run scripts/ctc-conform, which installs one, or configure with -DCTC_LIBTORCH=FOLDER"}};

}  // namespace ctc
