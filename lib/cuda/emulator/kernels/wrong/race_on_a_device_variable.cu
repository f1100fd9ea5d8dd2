// Says: in the variable handed
__device__ int handed;
__global__ void set() { handed = blockIdx.x + 1; }  // Fault: a race

void run(int* values, cudaStream_t stream) { set<<<2, 1, 0, stream>>>(); }
