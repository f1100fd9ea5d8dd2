#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cstdint>

#define CTC_UNROLL _Pragma("unroll")
#define CTC_NO_UNROLL _Pragma("unroll 1")

namespace ctc::gpu {

using Index = std::int64_t;

}  // namespace ctc::gpu
