// Each block waits only for the one before it, and reads what the first one wrote.
__global__ void relay(int* values, volatile int* flags) {
  if (blockIdx.x == 0) values[0] = 7;
  while (blockIdx.x > 0 && flags[blockIdx.x - 1] == 0) {
  }
  __threadfence();
  assert(values[0] == 7);
  flags[blockIdx.x] = 1;
}

void run(int* values, cudaStream_t stream) { relay<<<5, 1, 0, stream>>>(values, values + 8); }
