// Says: aligned to 16 bytes
__global__ void sum(int* values) {
  const int4 four = *reinterpret_cast<const int4*>(values + 2);  // Fault: a misaligned access
  values[0] = four.x + four.y + four.z + four.w;
}

void run(int* values, cudaStream_t stream) { sum<<<1, 1, 0, stream>>>(values); }
