// The last thread signals for its block, with no barrier after the others' fences.
__global__ void hand_over(int* values) {
  if (blockIdx.x == 0) {
    values[threadIdx.x + 8] = 7;  // Fault: a race
    __threadfence();
    if (threadIdx.x == 63) atomicExch(&values[0], 1);
  } else if (threadIdx.x == 0 && atomicAdd(&values[0], 0) == 1) {
    values[1] = values[8];  // Fault: a race
  }
}

void run(int* values, cudaStream_t stream) { hand_over<<<2, 64, 0, stream>>>(values); }
