// Says: the host reads byte 0 of the 1024 in values

void run(int* values, cudaStream_t stream) {
  volatile int first = values[0];  // Fault: a host access to device memory
}
