// Says: across the grid
__global__ void set(int* values) { *values = blockIdx.x + 1; }  // Fault: a race

void run(int* values, cudaStream_t stream) { set<<<2, 1, 0, stream>>>(values); }
