// Says: thread 4 of block 0 reads lane 20
__global__ void maximum(int* values) {
  if (threadIdx.x >= 20) return;
  values[threadIdx.x] = __shfl_down_sync(~0U, 1, 16);  // Undefined: a value from an absent lane
}

void run(int* values, cudaStream_t stream) { maximum<<<1, 32, 0, stream>>>(values); }
