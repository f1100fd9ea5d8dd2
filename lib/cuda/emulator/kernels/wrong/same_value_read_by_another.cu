__global__ void set(int* values) {
  if (threadIdx.x < 32) {
    values[0] = 1;  // Warning: stores of the same value; Fault: a race
  } else {
    values[threadIdx.x] = values[0];  // Fault: a race
  }
}

void run(int* values, cudaStream_t stream) { set<<<1, 64, 0, stream>>>(values); }
