void run(int* values, cudaStream_t stream) {
  int* pinned;
  cudaMallocHost(&pinned, sizeof(int));
  cudaMemcpyAsync(pinned, values, sizeof(int), cudaMemcpyDeviceToHost, stream);
  volatile int first = *pinned;  // Fault: a race with the host
  cudaFreeHost(pinned);
}
