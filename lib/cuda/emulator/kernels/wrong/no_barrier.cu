// Says: within one block
// Says: in mirror: thread 32 of block 0 writes byte 128 of the 256 in __shared__ kept, and thread
// 31
__global__ void mirror(int* values) {
  __shared__ int kept[64];
  kept[threadIdx.x] = threadIdx.x;               // Fault: a race
  values[threadIdx.x] = kept[63 - threadIdx.x];  // Fault: a race
}

void run(int* values, cudaStream_t stream) { mirror<<<1, 64, 0, stream>>>(values); }
