__global__ void set(int* values) {
  __shared__ int last;
  last = blockDim.x - 1;  // Warning: stores of the same value
  asm volatile("" ::: "memory");
  values[threadIdx.x] = __shfl_sync(~0U, last, 0);
  values[threadIdx.x] += last;
}

void run(int* values, cudaStream_t stream) { set<<<1, 64, 0, stream>>>(values); }
