__global__ void add(int* values) {
  int old = values[0], assumed;
  do {
    assumed = old;
    old = atomicCAS(&values[0], assumed, assumed + 1);  // Fault: a race
  } while (old != assumed);
  if (threadIdx.x == 0) values[1] = values[0];  // Fault: a race
}

void run(int* values, cudaStream_t stream) { add<<<1, 64, 0, stream>>>(values); }
