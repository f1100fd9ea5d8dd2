// Says: 49156 bytes of shared memory; the limit is 49152
__global__ void use() {
  __shared__ volatile int word;
  word = 1;  // Fault: a launch over the limits
}

void run(int* values, cudaStream_t stream) { use<<<1, 1, 48 << 10, stream>>>(); }
