__global__ void add(int* values) {
  __threadfence();
  values[0] += 1;  // Fault: a race
}

void run(int* values, cudaStream_t stream) { add<<<2, 2, 0, stream>>>(values); }
