__global__ void add(int* values) { ++values[0]; }

void run(int* values, cudaStream_t stream) {
  cudaMemset(values, 0, sizeof(int));  // Fault: a race between streams
  add<<<1, 1, 0, stream>>>(values);
  cudaDeviceSynchronize();
}
