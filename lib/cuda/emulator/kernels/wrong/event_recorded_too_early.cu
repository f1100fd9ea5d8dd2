__global__ void add(int* values) { ++values[0]; }

void run(int* values, cudaStream_t stream) {
  cudaEvent_t event;
  cudaEventCreate(&event);
  cudaEventRecord(event, cudaStreamPerThread);
  add<<<1, 1, 0, cudaStreamPerThread>>>(values);  // Fault: a race between streams
  cudaStreamWaitEvent(stream, event);
  cudaEventDestroy(event);
}
