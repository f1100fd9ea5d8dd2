__global__ void add(int* values) { ++values[threadIdx.x]; }

void run(int* values, cudaStream_t stream) {
  cudaStream_t side;
  cudaEvent_t event;
  cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
  cudaEventCreate(&event);
  add<<<1, 32, 0, stream>>>(values);
  cudaEventRecord(event, stream);
  cudaStreamWaitEvent(side, event);
  add<<<1, 32, 0, side>>>(values);
  add<<<1, 32, 0, stream>>>(values + 32);
  cudaEventRecord(event, side);
  cudaStreamWaitEvent(stream, event);
  cudaStreamDestroy(side);
  cudaEventDestroy(event);
}
