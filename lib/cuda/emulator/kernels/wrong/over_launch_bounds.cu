// Says: 65 threads in a block; the limit is 64, by its __launch_bounds__
__launch_bounds__(64) __global__ void idle() {}

void run(int* values, cudaStream_t stream) {
  idle<<<1, 65, 0, stream>>>();  // Fault: a launch over the limits
}
