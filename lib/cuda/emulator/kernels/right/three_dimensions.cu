#define LAUNCH(kernel, ...) \
  kernel<<<dim3(2, 2, 2), dim3(4, 3, 5), sizeof(int), stream>>>(__VA_ARGS__)
__global__ void count(int* values) {
  extern __shared__ int sum[];
  const int own = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  if (own == 0) sum[0] = 0;
  assert(__syncthreads_count(own % 2) == 30);
  atomicAdd(&sum[0], own);
  __syncthreads();
  assert(sum[0] == 59 * 60 / 2);
  if (own == 0) ++values[(blockIdx.z * 2 + blockIdx.y) * 2 + blockIdx.x];
}

void run(int* values, cudaStream_t stream) { LAUNCH(count, values); }
