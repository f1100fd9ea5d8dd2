__global__ void set(int* scratch) { scratch[0] = 1; }

void run(int* values, cudaStream_t stream) {
  int* scratch;
  cudaMallocAsync(&scratch, sizeof(int), stream);
  set<<<1, 1, 0, stream>>>(scratch);
  cudaFreeAsync(scratch, nullptr);  // Fault: a race between streams
}
