// Says: reads the host's variable signs
__global__ void read(int* values, const int* from) {
  values[0] = from[1];  // Fault: an access outside device memory
}

void run(int* values, cudaStream_t stream) {
  static int signs[] = {1, -1};
  read<<<1, 1, 0, stream>>>(values, signs);
}
