// The legacy default stream and a blocking one wait for each other.
__global__ void add(int* values) { ++values[threadIdx.x]; }

void run(int* values, cudaStream_t stream) {
  cudaStream_t side;
  int* pinned;
  cudaStreamCreate(&side);
  cudaMallocHost(&pinned, sizeof(int));
  add<<<1, 32>>>(values);
  add<<<1, 32, 0, side>>>(values);
  add<<<1, 32>>>(values);
  int plain;
  cudaMemcpy(&plain, values, sizeof plain, cudaMemcpyDeviceToHost);
  cudaMemcpyAsync(pinned, values, sizeof(int), cudaMemcpyDeviceToHost, stream);
  cudaStreamSynchronize(stream);
  assert(plain == 3 && *pinned == 3);
  cudaFreeHost(pinned);
  cudaStreamDestroy(side);
}
