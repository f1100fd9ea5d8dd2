__global__ void wait(int* values) {
  if (threadIdx.x == 63) atomicExch(values, 1);
  while (atomicAdd(values, 0) == 0) {
  }
}

void run(int* values, cudaStream_t stream) { wait<<<1, 64, 0, stream>>>(values); }
