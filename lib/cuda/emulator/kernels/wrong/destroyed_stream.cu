void run(int* values, cudaStream_t stream) {
  cudaStream_t side;
  cudaStreamCreate(&side);
  cudaStreamDestroy(side);
  cudaStreamSynchronize(side);  // Fault: a bad handle
}
