__global__ void copy(int4* to, const int4* from) { *to = *from; }  // Fault: a misaligned access

void run(int* values, cudaStream_t stream) {
  copy<<<1, 1, 0, stream>>>((int4*)(values + 6), (int4*)values);
}
