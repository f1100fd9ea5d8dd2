__global__ void set(int* value) { *value = 1; }  // Fault: a misaligned access

void run(int* values, cudaStream_t stream) { set<<<1, 1, 0, stream>>>((int*)((char*)values + 2)); }
