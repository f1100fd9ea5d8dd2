// The kernels, as clang-tidy can parse them. It is never built.

#include <cuda_runtime.h>

#undef __global__
#undef __shared__
#define __global__ inline
#define __shared__ static

#include "cuda/kernel/emissions.h"
#include "cuda/kernel/labels.h"
#include "cuda/kernel/outputs.h"
#include "cuda/kernel/recursion.h"
