__global__ void add(int* fresh) { atomicAdd(fresh, 1); }  // Fault: a read of unwritten memory

void run(int* values, cudaStream_t stream) {
  int* fresh;
  cudaMalloc(&fresh, sizeof(int));
  add<<<1, 1, 0, stream>>>(fresh);
  cudaFree(fresh);
}
