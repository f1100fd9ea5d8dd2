#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "cuda/emulator/test_kernels.h"

#define LAUNCH_64(kernel, ...) kernel<<<1, 64>>>(__VA_ARGS__)

namespace ctc::gpu::test_kernels {
namespace {

template <class Value, int kCount>
__global__ void mirror_kernel(Value* values, Slip slip) {
  __shared__ Value unused[3], kept[kCount];
  const unsigned own = threadIdx.x;
  if (own >= kCount) return;
  if (slip != Slip::unwritten_shared || blockIdx.x == 0)
    kept[own + (slip == Slip::past_shared)] = static_cast<Value>(own);
  if (slip == Slip::two_barriers && own < 8) {
    __syncthreads();
  } else if (slip != Slip::no_barrier) {
    __syncthreads();
  }
  const Value mirrored = kept[kCount - 1 - own];
  if (blockIdx.x + 1 == gridDim.x) values[own + (slip == Slip::past_global)] = mirrored;
  (void)unused;
}

__global__ void sum_kernel(int* values) {
  int sum = static_cast<int>(threadIdx.x);
  for (unsigned apart = 8; apart > 0; apart /= 2) sum += __shfl_down_sync(~0U, sum, apart, 16);
  sum = __shfl_sync(~0U, sum, 0, 16);
  const int odd = __popc(__ballot_sync(~0U, threadIdx.x % 2));
  if (threadIdx.x % 32 >= 20) return;
  values[threadIdx.x] = sum + 1000 * odd + 100000 * __popc(__activemask());
}

__global__ void count_kernel(int* values) {
  extern __shared__ int counts[];
  const unsigned own = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  if (own == 0) counts[0] = 0;
  const int all = __syncthreads_count(1);
  atomicAdd(&counts[0], static_cast<int>(own));
  __syncthreads();
  if (own == 0) values[(blockIdx.z * 2 + blockIdx.y) * 2 + blockIdx.x] = 1000 * all + counts[0];
}

__global__ void pass_kernel(int* values, bool with_syncwarp) {
  __shared__ volatile int row[64];
  row[threadIdx.x] = static_cast<int>(threadIdx.x);
  if (with_syncwarp) __syncwarp();
  values[threadIdx.x] = row[threadIdx.x ^ 1U];
}

__global__ void each_block_kernel(int* values, bool atomically) {
  if (atomically) {
    atomicMax(values, 7);
  } else {
    *values = 7;
  }
}

__global__ void halves_kernel(__half* halves) { halves[threadIdx.x] = __float2half(1); }

__global__ void increment_kernel(int* values) { ++values[threadIdx.x]; }

__global__ void wait_kernel(int* values) {
  if (threadIdx.x == 63) atomicExch(values, 1);
  while (atomicAdd(values, 0) == 0) {
  }
}

__global__ void ptx_kernel(int* values) {
  asm volatile("" ::: "memory");
  asm("mov.u32 %0, %%laneid;" : "=r"(values[threadIdx.x]));
}

}  // namespace

void mirror(int* values, Slip slip, int blocks) {
  mirror_kernel<int, 64><<<blocks, 96>>>(values, slip);
}
void sum_in_warps(int* values) { LAUNCH_64(sum_kernel, values); }
void count_in_three_dimensions(int* values) {
  count_kernel<<<dim3(2, 2, 2), dim3(4, 3, 5), sizeof(int), nullptr>>>(values);
}
void pass_along_warp(int* values, bool with_syncwarp) {
  LAUNCH_64(pass_kernel, values, with_syncwarp);
}
void write_from_each_block(int* values, bool atomically) {
  each_block_kernel<<<2, 1>>>(values, atomically);
}
void write_halves_of_words(int* values) {
  LAUNCH_64(halves_kernel, reinterpret_cast<__half*>(values));
}
void increment(int* values, unsigned blocks, unsigned threads, std::size_t shared_bytes) {
  increment_kernel<<<dim3(1, blocks), threads, shared_bytes>>>(values);
}
void wait_for_a_later_thread(int* values) { LAUNCH_64(wait_kernel, values); }
void use_ptx(int* values) { LAUNCH_64(ptx_kernel, values); }
void read_on_host(int* values) { values[1] = values[0]; }
float rounded_to_half(float value) { return __half2float(__float2half(value)); }
float rounded_to_bfloat16(float value) { return __bfloat162float(__float2bfloat16(value)); }

}  // namespace ctc::gpu::test_kernels
