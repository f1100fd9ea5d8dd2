// Says: in another operation
__global__ void pass(int* values) {
  if (threadIdx.x < 16) {
    values[threadIdx.x] = __shfl_sync(~0U, 1, 0);  // Fault: a divergent barrier
  } else {
    __syncwarp();  // Fault: a divergent barrier
  }
}

void run(int* values, cudaStream_t stream) { pass<<<1, 32, 0, stream>>>(values); }
