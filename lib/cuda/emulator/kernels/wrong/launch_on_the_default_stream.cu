// Says: on the default stream writes byte 0 of the 1024 in values
__global__ void set(int* values) { values[0] = 1; }

void run(int* values, cudaStream_t stream) {
  set<<<1, 1>>>(values);  // Fault: a race between streams
  set<<<1, 1, 0, stream>>>(values);
}
