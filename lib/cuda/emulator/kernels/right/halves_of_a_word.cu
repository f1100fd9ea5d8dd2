__global__ void fill(__half* halves) { halves[threadIdx.x] = __float2half(1); }
__global__ void check(const int* values) { assert(values[0] == 0x3C003C00); }

void run(int* values, cudaStream_t stream) {
  fill<<<1, 64, 0, stream>>>(reinterpret_cast<__half*>(values));
  check<<<1, 1, 0, stream>>>(values);
}
