__global__ void count(int* values) {
  int counts[4] = {};
  ++counts[values[0] + threadIdx.x];  // Fault: an access out of bounds
  values[threadIdx.x + 1] = counts[values[0]];
}

void run(int* values, cudaStream_t stream) { count<<<1, 5, 0, stream>>>(values); }
