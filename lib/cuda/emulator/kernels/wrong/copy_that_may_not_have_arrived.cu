// Says: the caller's stream does not wait for that

void run(int* values, cudaStream_t stream) {
  const int result = 1;
  cudaMemcpy(values, &result, 4, cudaMemcpyHostToDevice);  // Fault: a race between streams
}
