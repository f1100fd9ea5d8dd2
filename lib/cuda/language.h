#pragma once

// Kernels are CUDA C++, except that they reach memory through DeviceArray and SharedArray and are
// started with `launch`. Those cost nothing on a GPU, and let the emulator check every access.

#ifdef __CUDACC__
#include "cuda/language_nvcc.h"
#else
#include "cuda/emulator/language.h"
#endif
