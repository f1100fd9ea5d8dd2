// Says: thread 2 of block 0 finds that threadIdx.x != 2 is false
__global__ void check() { assert(threadIdx.x != 2); }  // Fault: a failed assertion

void run(int* values, cudaStream_t stream) { check<<<1, 4, 0, stream>>>(); }
