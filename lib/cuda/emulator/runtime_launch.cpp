// The runtime's calls about kernels.

#include <algorithm>
#include <utility>

#include "cuda/emulator/checks/checks.h"
#include "cuda/emulator/checks/races.h"
#include "cuda/emulator/fences.h"
#include "cuda/emulator/runtime_errors.h"
#include "cuda/emulator/streams.h"
#include "cuda/emulator/variables.h"

namespace ctc::gpu::emulator {
namespace {

Grid next_grid;
Kernel** wanted_kernel = nullptr;

[[gnu::no_sanitize("undefined")]] Kernel& kernel_at(KernelAddress function) {
  Kernel* kernel = nullptr;
  wanted_kernel = &kernel;
  reinterpret_cast<void (*)()>(function.address)();
  wanted_kernel = nullptr;
  static Kernel none{"a function that is no kernel", [](void*, void**) {}};
  return kernel != nullptr ? *kernel : none;
}

void launch_at(CodeAddress code, dim3 blocks, dim3 threads, std::size_t shared_bytes,
               cudaStream_t stream) {
  Grid grid = std::exchange(next_grid, {});
  if (grid.kernel == nullptr) return note_misuse("a bad launch", code, "it is of no kernel");
  grid.blocks = blocks;
  grid.threads = threads;
  grid.dynamic_shared_bytes = shared_bytes;
  grid.launched_at = code;
  if (!check_launch_limits(grid) || !check_parameters(grid)) return;
  if (std::min({blocks.x, blocks.y, blocks.z, threads.x, threads.y, threads.z}) == 0) {
    fail(cudaErrorInvalidConfiguration);  // It had nothing to do, so a caller may ignore this.
    return;
  }
  const char* name = grid.kernel->name;
  enqueue(stream, name, code, [grid = std::move(grid)](Queue& queue) {
    run_launch(queue, grid.kernel->name, grid.launched_at, [&] {
      prepare_shared_memory(grid);
      forget_fences();
      run_grid(grid);
      settle_reads_beside_atomics();
      forget_same_values();
    });
  });
}

}  // namespace

bool is_only_looked_up(Kernel& kernel) {
  if (wanted_kernel != nullptr) *wanted_kernel = &kernel;
  return wanted_kernel != nullptr;
}

void note_kernel(Kernel& kernel, void (*run)(void*), const void* parameters, std::size_t bytes) {
  if (turn.in_kernel) {
    note_lack("launches from a kernel", __builtin_return_address(0));
    abandon_grid();
  }
  const auto* first = static_cast<const std::byte*>(parameters);
  next_grid = {&kernel, run, {first, first + bytes}};
}

void launch(dim3 grid, dim3 block, std::size_t shared_bytes, cudaStream_t stream) {
  launch_at(__builtin_return_address(0), grid, block, shared_bytes, stream);
}

}  // namespace ctc::gpu::emulator

inline namespace emulated_cuda {

namespace emulator = ctc::gpu::emulator;

cudaError_t cudaLaunchKernel(KernelAddress kernel, dim3 grid, dim3 block, void** arguments,
                             std::size_t shared_bytes, cudaStream_t stream) {
  emulator::kernel_at(kernel).call(kernel.address, arguments);
  const cudaError_t earlier = cudaGetLastError();
  emulator::launch_at(__builtin_return_address(0), grid, block, shared_bytes, stream);
  const cudaError_t own = cudaPeekAtLastError();
  if (own == cudaSuccess) emulator::fail(earlier);
  return own;
}

cudaError_t cudaFuncSetAttribute(KernelAddress kernel, cudaFuncAttribute attribute, int value) {
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
  if (static_cast<std::size_t>(value) > emulator::kH100.sharedMemPerBlockOptin)
    return emulator::fail(cudaErrorInvalidValue);
  emulator::kernel_at(kernel).most_dynamic_shared_bytes = value;
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, KernelAddress kernel) {
  using namespace emulator;
  const Kernel& own = kernel_at(kernel);
  const int version = 10 * kH100.major + kH100.minor;
  *attributes = {.maxThreadsPerBlock = static_cast<int>(most_threads_of(own)),
                 .maxDynamicSharedSizeBytes = static_cast<int>(most_dynamic_shared_bytes_of(own)),
                 .ptxVersion = version,
                 .binaryVersion = version};
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, KernelAddress kernel,
                                                          int threads, std::size_t shared_bytes) {
  using namespace emulator;
  if (threads <= 0) return fail(cudaErrorInvalidValue);
  const Kernel& own = kernel_at(kernel);
  const int warps = (threads + kH100.warpSize - 1) / kH100.warpSize;
  const std::size_t by_shared =
      kH100.sharedMemPerMultiprocessor / (shared_bytes + kH100.reservedSharedMemPerBlock);
  const bool fits = static_cast<std::size_t>(threads) <= most_threads_of(own) &&
                    shared_bytes <= most_dynamic_shared_bytes_of(own);
  *blocks = !fits ? 0
                  : std::min({kH100.maxBlocksPerMultiProcessor, static_cast<int>(by_shared),
                              kH100.maxThreadsPerMultiProcessor / kH100.warpSize / warps});
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxPotentialBlockSize(int* least_blocks, int* threads,
                                               KernelAddress kernel, std::size_t shared_bytes,
                                               int most_threads) {
  *threads = static_cast<int>(emulator::most_threads_of(emulator::kernel_at(kernel)));
  if (most_threads > 0) *threads = std::min(*threads, most_threads);
  const cudaError_t status =
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(least_blocks, kernel, *threads, shared_bytes);
  *least_blocks *= emulator::kH100.multiProcessorCount;
  return status;
}

}  // namespace emulated_cuda
