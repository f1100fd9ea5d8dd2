#pragma once

#include "cuda_emulator/short_float.h"
#include "cuda_runtime.h"

using __half = ctc::gpu::emulator::ShortFloat<10>;
using __half2 = ctc::gpu::emulator::Pair<__half>;
using half = __half;
using half2 = __half2;

CTC_SHORT_FLOAT(__half, __half2, half)

#define CUDART_INF_FP16 __ushort_as_half(0x7C00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7FFF)
