__global__ void fill(volatile int* values) {
  values[0] = 1;                         // Warning: stores of the same value; Fault: a race
  if (threadIdx.x == 63) values[0] = 2;  // Fault: a race
}

void run(int* values, cudaStream_t stream) { fill<<<1, 64, 0, stream>>>(values); }
