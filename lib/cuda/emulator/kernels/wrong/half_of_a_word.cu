__global__ void pass(short* halves) {
  if (threadIdx.x < 2) halves[threadIdx.x] = 1;  // Fault: a race
  if (threadIdx.x == 2) halves[8] = halves[0];   // Fault: a race
}

void run(int* values, cudaStream_t stream) {
  pass<<<1, 3, 0, stream>>>(reinterpret_cast<short*>(values));
}
