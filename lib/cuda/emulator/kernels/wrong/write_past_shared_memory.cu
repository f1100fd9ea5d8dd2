// Says: writes byte 256 of the 256 in __shared__ kept
__global__ void fill() {
  __shared__ int kept[64];
  kept[threadIdx.x + 1] = 1;  // Fault: an access out of bounds
}

void run(int* values, cudaStream_t stream) { fill<<<1, 64, 0, stream>>>(); }
