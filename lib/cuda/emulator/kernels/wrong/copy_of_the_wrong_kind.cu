void run(int* values, cudaStream_t stream) {
  int on_host = 0;
  cudaMemcpy(values, &on_host, 4, cudaMemcpyDeviceToHost);  // Fault: a bad cudaMemcpy
}
