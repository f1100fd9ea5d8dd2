__global__ void read(int* values, const int* from) {
  values[0] = from[0];  // Fault: an access outside device memory
}

void run(int* values, cudaStream_t stream) {
  static const int kSigns[] = {1, -1};
  read<<<1, 1, 0, stream>>>(values, kSigns);
}
