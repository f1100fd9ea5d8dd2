__global__ void stop() { __trap(); }  // Fault: a trap

void run(int* values, cudaStream_t stream) { stop<<<1, 1, 0, stream>>>(); }
