#pragma once

#include "cuda_emulator/short_float.h"
#include "cuda_runtime.h"

using __nv_bfloat16 = ctc::gpu::emulator::ShortFloat<7>;
using __nv_bfloat162 = ctc::gpu::emulator::Pair<__nv_bfloat16>;
using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

CTC_SHORT_FLOAT(__nv_bfloat16, __nv_bfloat162, bfloat16)

#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7F80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7FFF)
