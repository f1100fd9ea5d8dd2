__global__ void add(int* values) { atomicAdd_block(values, 1); }  // Fault: a race

void run(int* values, cudaStream_t stream) { add<<<2, 1, 0, stream>>>(values); }
