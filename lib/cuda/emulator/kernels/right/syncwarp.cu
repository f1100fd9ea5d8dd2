__global__ void pass(int* values) {
  __shared__ int row[64];
  row[threadIdx.x] = threadIdx.x;
  __syncwarp();
  values[threadIdx.x] = row[threadIdx.x ^ 1];
}

void run(int* values, cudaStream_t stream) { pass<<<1, 64, 0, stream>>>(values); }
