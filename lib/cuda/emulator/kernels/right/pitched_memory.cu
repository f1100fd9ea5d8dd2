__global__ void check(const int* values) { assert(values[2] == -1 && values[3] == 0); }

void run(int* values, cudaStream_t stream) {
  char* rows;
  size_t pitch;
  cudaMallocPitch(&rows, &pitch, 4, 2);
  cudaMemset2DAsync(rows, pitch, 0xFF, 4, 2, stream);
  cudaMemcpy2DAsync(values, 8, rows, pitch, 4, 2, cudaMemcpyDeviceToDevice, stream);
  check<<<1, 1, 0, stream>>>(values);
  cudaFree(rows);
}
