// Says: thread 0 of block 0 waits there, while thread 8 of block 0 waits at
__global__ void diverge(int* values) {
  if (threadIdx.x < 8) {
    __syncthreads();  // Fault: a divergent barrier
  } else {
    __syncthreads();  // Fault: a divergent barrier
  }
}

void run(int* values, cudaStream_t stream) { diverge<<<1, 64, 0, stream>>>(values); }
