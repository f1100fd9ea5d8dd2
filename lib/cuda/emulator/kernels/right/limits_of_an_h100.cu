struct Table {
  char bytes[32000];
};
template <int kWarps, int kLanes>
__global__ void __launch_bounds__(std::integral_constant<int, kWarps * kLanes>::value, 1)
    use(int* values, Table table, int last = (227 << 10) - 1) {
  extern __shared__ char all[];
  if (threadIdx.x == 0) values[0] = all[last] = table.bytes[31999];
}

void run(int* values, cudaStream_t stream) {
  cudaFuncSetAttribute(use<2, 32>, cudaFuncAttributeMaxDynamicSharedMemorySize, 227 << 10);
  use<2, 32><<<1, 64, 227 << 10, stream>>>(values, Table{});
}
