// Threads that have returned are not waited for.
template <class Value, int kCount>
__global__ void mirror(Value* values) {
  __shared__ Value unused[3], kept[kCount];
  if (threadIdx.x >= kCount) return;
  kept[threadIdx.x] = threadIdx.x;
  __syncthreads();
  values[blockIdx.x * kCount + threadIdx.x] = kept[kCount - 1 - threadIdx.x];
  assert(kept[kCount - 1 - threadIdx.x] == kCount - 1 - threadIdx.x);
}

void run(int* values, cudaStream_t stream) { mirror<int, 64><<<3, 96, 0, stream>>>(values); }
