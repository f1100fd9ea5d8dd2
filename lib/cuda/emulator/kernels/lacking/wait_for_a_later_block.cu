__global__ void meet(int* values) {
  atomicAdd(values, 1);
  while (atomicAdd(values, 0) < 2) continue;  // Lacks: a way for a block to wait for a later one
}

void run(int* values, cudaStream_t stream) { meet<<<2, 1, 0, stream>>>(values); }
