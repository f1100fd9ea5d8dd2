__global__ void pass(int* values) {
  values[threadIdx.x] = __shfl_sync(0, 1, 0);  // Fault: a bad mask
}

void run(int* values, cudaStream_t stream) { pass<<<1, 32, 0, stream>>>(values); }
