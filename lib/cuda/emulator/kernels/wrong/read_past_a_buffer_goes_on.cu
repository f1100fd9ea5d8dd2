__global__ void read(int* values) {
  const int beyond = values[300];  // Fault: an access out of bounds
  assert(beyond != -1);            // Fault: a failed assertion
}

void run(int* values, cudaStream_t stream) { read<<<1, 1, 0, stream>>>(values); }
