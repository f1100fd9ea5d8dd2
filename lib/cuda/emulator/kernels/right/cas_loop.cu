// A maximum, for which most threads read and never swap.
__device__ void raise_to(int* address, int value) {
  int old = *address;
  while (old < value) {
    const int assumed = old;
    old = atomicCAS(address, assumed, value);
    if (old == assumed) break;
  }
}
__global__ void maximum(int* values) { raise_to(values, (threadIdx.x * 7 + blockIdx.x) % 50); }
__global__ void check(const int* values) { assert(values[0] == 49); }

void run(int* values, cudaStream_t stream) {
  maximum<<<3, 64, 0, stream>>>(values);
  check<<<1, 1, 0, stream>>>(values);
}
