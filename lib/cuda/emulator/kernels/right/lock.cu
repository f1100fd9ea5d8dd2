__global__ void add_under_lock(int* values) {
  for (int round = 0; round < 300; ++round) {
    while (atomicCAS(&values[0], 0, 1) != 0) {
    }
    __threadfence();
    ++values[1];
    __threadfence();
    atomicExch(&values[0], 0);
  }
}
__global__ void check(const int* values) { assert(values[1] == 3 * 40 * 300); }

void run(int* values, cudaStream_t stream) {
  add_under_lock<<<3, 40, 0, stream>>>(values);
  check<<<1, 1, 0, stream>>>(values);
}
