#include "cuda/emulator/shared_memory.h"

#include <algorithm>
#include <vector>

#include "cuda/emulator/memory.h"
#include "cuda/emulator/scheduler.h"

namespace ctc::gpu::emulator {
namespace {

constexpr cudaDeviceProp kProperties;

std::size_t dynamic_bytes_allowed = 0;
std::size_t shared_bytes_in_use = 0;
std::vector<const Buffer*> shared_in_use;

}  // namespace

void* static_shared(const char* name, std::size_t bytes) {
  const OutsideKernel outside;
  return reserve(bytes, kShared, std::string("__shared__ ") + name);
}

void* dynamic_shared() {
  const OutsideKernel outside;
  static void* const all =
      reserve(kProperties.sharedMemPerBlockOptin, kShared, "dynamic shared memory");
  return all;
}

std::size_t most_shared_bytes() {
  return std::max(kProperties.sharedMemPerBlock, dynamic_bytes_allowed);
}

void prepare_shared_memory(std::size_t dynamic_bytes) {
  Buffer& dynamic = *nearest_buffer(dynamic_shared());
  set_bounds(dynamic, 0, dynamic_bytes, false);
  shared_in_use = {&dynamic};
  shared_bytes_in_use = dynamic_bytes;
}

void note_use_of_shared(const volatile void* address, CodeAddress code) {
  const Buffer* buffer = nearest_buffer(address);
  if (std::ranges::count(shared_in_use, buffer) > 0) return;
  shared_in_use.push_back(buffer);
  shared_bytes_in_use += buffer->size;
  const std::size_t most = dynamic_bytes_allowed > 0 ? kProperties.sharedMemPerBlockOptin
                                                     : kProperties.sharedMemPerBlock;
  if (shared_bytes_in_use <= most) return;
  note_fault("a launch over the limits", code, nullptr, [&] {
    return "has a launch over CUDA's limits at " + describe_turn(code) + " uses " + buffer->name +
           ", which makes " + std::to_string(shared_bytes_in_use) +
           " bytes of shared memory; the limit is " + std::to_string(most);
  });
  abandon_grid();
}

}  // namespace ctc::gpu::emulator

cudaError_t emulated_cuda::allow_dynamic_shared_memory(int bytes) {
  using namespace ctc::gpu::emulator;
  const auto wanted = static_cast<std::size_t>(bytes);
  if (wanted > kProperties.sharedMemPerBlockOptin) return cudaErrorInvalidValue;
  dynamic_bytes_allowed = std::max(dynamic_bytes_allowed, wanted);
  return cudaSuccess;
}
