__global__ void hand_over(int* values) {
  if (threadIdx.x == 40) {
    values[1] = 7;
    __threadfence_block();
    atomicExch_block(&values[0], 1);
  } else if (threadIdx.x == 0) {
    while (atomicAdd_block(&values[0], 0) == 0) {
    }
    __threadfence_block();
    assert(values[1] == 7);
  }
}

void run(int* values, cudaStream_t stream) { hand_over<<<1, 64, 0, stream>>>(values); }
