__global__ void sum(int* values) {
  atomicAdd(&values[0], 1);  // Fault: a race
  __syncwarp();
  if (threadIdx.x == 0) values[1] = values[0];  // Fault: a race
}

void run(int* values, cudaStream_t stream) { sum<<<1, 64, 0, stream>>>(values); }
