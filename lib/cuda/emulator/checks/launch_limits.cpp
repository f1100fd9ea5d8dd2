#include <algorithm>

#include "cuda/emulator/checks/checks.h"
#include "cuda/emulator/clock.h"

namespace ctc::gpu::emulator {
namespace {

// Of the running launch.
std::vector<const Buffer*> shared_in_use;
std::size_t static_shared_bytes = 0;

bool has_opted_in(const Kernel& kernel) { return kernel.most_dynamic_shared_bytes >= 0; }

}  // namespace

std::size_t most_threads_of(const Kernel& kernel) {
  return kernel.most_threads > 0 ? std::min<std::size_t>(kernel.most_threads, kMostThreads)
                                 : kMostThreads;
}

std::size_t most_dynamic_shared_bytes_of(const Kernel& kernel) {
  return has_opted_in(kernel) ? kernel.most_dynamic_shared_bytes : kH100.sharedMemPerBlock;
}

bool check_launch_limits(const Grid& grid) {
  const Kernel& kernel = *grid.kernel;
  const auto is_within = [&](std::size_t count, const char* what, std::size_t most,
                             const char* because = "") {
    if (count <= most) return true;
    note_misuse(kOverTheLimits, grid.launched_at,
                std::string(kernel.name) + " gets " + std::to_string(count) + " " + what +
                    "; the limit is " + std::to_string(most) + because);
    return false;
  };
  const auto [x, y, z] = grid.threads;
  const auto threads = static_cast<std::size_t>(std::min(1e18, 1.0 * x * y * z));
  return is_within(threads, "threads in a block", kMostThreads) &&
         is_within(threads, "threads in a block", most_threads_of(kernel),
                   ", by its __launch_bounds__") &&
         is_within(z, "threads along z", kH100.maxThreadsDim[2]) &&
         is_within(grid.blocks.x, "blocks along x", kH100.maxGridSize[0]) &&
         is_within(grid.blocks.y, "blocks along y", kH100.maxGridSize[1]) &&
         is_within(grid.blocks.z, "blocks along z", kH100.maxGridSize[2]) &&
         is_within(grid.dynamic_shared_bytes, "bytes of dynamic shared memory",
                   most_dynamic_shared_bytes_of(kernel),
                   has_opted_in(kernel)
                       ? ", by cudaFuncSetAttribute"
                       : ", unless cudaFuncSetAttribute raises it for this kernel") &&
         // The copy is padded to whole pointers, which CUDA's is not.
         is_within(grid.parameters.size(), "bytes of parameters",
                   (cudaDeviceProp::kMostParameterBytes + 7) / 8 * 8);
}

void start_counting_shared_memory(const Buffer* dynamic) {
  shared_in_use = {dynamic};
  static_shared_bytes = 0;
}

[[gnu::noinline]] void count_shared_memory(const Attempt& first_use) {
  const Buffer* buffer = nearest_buffer(first_use.address);
  if (std::ranges::count(shared_in_use, buffer) > 0) return;
  (OutsideKernel(), shared_in_use.push_back(buffer));
  static_shared_bytes += buffer->size;
  const Grid& grid = running_grid();
  const bool may_be_large =
      has_opted_in(*grid.kernel) && static_shared_bytes <= kH100.sharedMemPerBlock;
  const std::size_t most = may_be_large ? kH100.sharedMemPerBlockOptin : kH100.sharedMemPerBlock;
  const std::size_t bytes = static_shared_bytes + grid.dynamic_shared_bytes;
  if (bytes <= most) return;
  note_fault({kOverTheLimits, first_use.code}, [&] {
    return "has a launch over CUDA's limits at " + describe_turn(first_use.code) + " uses " +
           buffer->name + ", which makes " + std::to_string(bytes) +
           " bytes of shared memory; the limit is " + std::to_string(most);
  });
  abandon_grid();
}

}  // namespace ctc::gpu::emulator
