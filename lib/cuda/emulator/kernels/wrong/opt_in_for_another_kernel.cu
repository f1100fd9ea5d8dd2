// Says: 49153 bytes of dynamic shared memory; the limit is 49152
template <bool>
__global__ void idle() {}

void run(int* values, cudaStream_t stream) {
  cudaFuncSetAttribute(idle<false>, cudaFuncAttributeMaxDynamicSharedMemorySize, 49153);
  idle<false><<<1, 1, 49153, stream>>>();
  idle<true><<<1, 1, 49153, stream>>>();  // Fault: a launch over the limits
}
