#pragma once

#include "cuda_emulator/short_float.h"
#include "cuda_runtime.h"

using __half = ctc::gpu::emulator::ShortFloat<10>;
using __half2 = ctc::gpu::emulator::Pair<__half>;
using half = __half;
using half2 = __half2;

inline __half __float2half(float x) { return x; }
inline __half __float2half_rn(float x) { return x; }
inline float __half2float(__half x) { return x; }
inline __half2 __floats2half2_rn(float x, float y) { return {x, y}; }
inline float2 __half22float2(__half2 pair) { return {pair.x, pair.y}; }
