template <int kFactor>
__global__ void __launch_bounds__(128) scale(int* values, double first, char second) {
  values[threadIdx.x] = kFactor * (first + second);
}
__global__ void check(const int* values) { assert(values[127] == 15); }

void run(int* values, cudaStream_t stream) {
  int blocks, threads;
  cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, scale<3>);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, scale<3>, threads, 0);
  assert(threads == 128 && blocks == 16);
  double first = 1;
  char second = 4;
  void* arguments[] = {&values, &first, &second};
  cudaLaunchKernel((void*)scale<3>, 1, threads, arguments, 0, stream);
  check<<<1, 1, 0, stream>>>(values);
}
