// Says: of block 1 reads
__global__ void read(int* values) {
  __shared__ int kept;
  if (blockIdx.x == 0) kept = 1;
  __syncthreads();
  values[blockIdx.x] = kept;  // Fault: a read of unwritten memory
}

void run(int* values, cudaStream_t stream) { read<<<2, 1, 0, stream>>>(values); }
