// Says: byte 16 of the 16 in the variable table
__device__ int table[4];
__global__ void fill() { table[threadIdx.x] = 1; }  // Fault: an access out of bounds

void run(int* values, cudaStream_t stream) { fill<<<1, 5, 0, stream>>>(); }
