__constant__ float weights[] = {1, 2, 3};
static __device__ int counter = 5, other;
__device__ const int kTable[] = {4, 5, 6};
__managed__ int managed;
template <class Value>
__device__ Value typed;
__device__ int twice(int x) { return 2 * x; }
__device__ int (*function)(int) = twice;
__device__ int next_ticket() {
  static int tickets = 10;
  return atomicAdd(&tickets, 1);
}
__global__ void use(int* values, int* same_counter) {
  assert(weights[2] == 30 && kTable[values[0] + 1] == 5 && same_counter == &counter);
  counter += function(next_ticket()) + other + managed;
  typed<float> = 1;
}

void run(int* values, cudaStream_t stream) {
  const float weight = 30;
  int* address;
  int result;
  managed = 100;
  cudaMemcpyToSymbolAsync(weights, &weight, 4, 8, cudaMemcpyHostToDevice, stream);
  cudaGetSymbolAddress((void**)&address, counter);
  use<<<1, 1, 0, stream>>>(values, address);
  cudaStreamSynchronize(stream);
  cudaMemcpyFromSymbol(&result, counter, sizeof result);
  assert(result == 125);
}
