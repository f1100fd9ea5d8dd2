__global__ void read(int* values, const int* from) {
  values[0] = *from;  // Fault: an access outside device memory
}

void run(int* values, cudaStream_t stream) {
  const int on_host = 1;
  read<<<1, 1, 0, stream>>>(values, &on_host);
}
