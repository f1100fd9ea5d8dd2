// Says: 65536 blocks along y; the limit is 65535
__global__ void idle() {}

void run(int* values, cudaStream_t stream) {
  idle<<<dim3(1, 65536), 1, 0, stream>>>();  // Fault: a launch over the limits
}
