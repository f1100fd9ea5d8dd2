__global__ void lane(int* values) {
  asm volatile("" ::: "memory");
  asm("mov.u32 %0, %%laneid;" : "=r"(values[threadIdx.x]));  // Lacks: inline PTX
}

void run(int* values, cudaStream_t stream) { lane<<<1, 32, 0, stream>>>(values); }
