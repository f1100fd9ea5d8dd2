__device__ int table[4];
__global__ void set(int* to) { *to = 1; }

void run(int* values, cudaStream_t stream) {
  set<<<1, 1, 0, stream>>>(table);  // Fault: a bad launch
}
