// Says: thread 255 of block 0 writes byte 1024 of the 1024 in values
__global__ void fill(int* values) {
  values[threadIdx.x + 1] = 1;  // Fault: an access out of bounds
}

void run(int* values, cudaStream_t stream) { fill<<<1, 256, 0, stream>>>(values); }
