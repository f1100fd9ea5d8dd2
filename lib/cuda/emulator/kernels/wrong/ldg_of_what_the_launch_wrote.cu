__global__ void pass(int* values) {
  values[threadIdx.x] = 1;
  __syncthreads();
  values[threadIdx.x + 64] = __ldg(&values[63 - threadIdx.x]);  // Fault: a bad __ldg
}

void run(int* values, cudaStream_t stream) { pass<<<1, 64, 0, stream>>>(values); }
