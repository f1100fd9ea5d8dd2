// Says: within one warp
__global__ void pass(int* values) {
  __shared__ volatile int row[64];
  row[threadIdx.x] = threadIdx.x;              // Fault: a race
  values[threadIdx.x] = row[threadIdx.x ^ 1];  // Fault: a race
}

void run(int* values, cudaStream_t stream) { pass<<<1, 64, 0, stream>>>(values); }
