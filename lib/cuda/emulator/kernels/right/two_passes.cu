#if __CUDA_ARCH__ >= 700
constexpr int kWidth = 4;
#else
constexpr int kWidth = 1;
#endif
constexpr int kArea = kWidth * kWidth;

#if __CUDA_ARCH__ < 600
__device__ int on_old_devices() { return 1; }
#else
__device__ int on_old_devices() { return 0; }
#endif

struct Where {
  int offset;
  __host__ __device__ Where() : offset{10} {}
  __host__ __device__ int get() const {
#ifdef __CUDA_ARCH__
    return offset + __CUDA_ARCH__;
#else
    return offset;
#endif
  }
};

__global__ void check() { assert(Where().get() == 910 && kArea == 16 && !on_old_devices()); }

void run(int* values, cudaStream_t stream) {
  assert(Where().get() == 10 && kArea == 1);
  check<<<1, 1, 0, stream>>>();
}
