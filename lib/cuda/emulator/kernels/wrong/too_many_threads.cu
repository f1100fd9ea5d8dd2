// Says: 1025 threads in a block; the limit is 1024
__global__ void idle() {}

void run(int* values, cudaStream_t stream) {
  idle<<<1, 1025, 0, stream>>>();  // Fault: a launch over the limits
}
