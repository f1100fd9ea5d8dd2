// The CUDA runtime's calls. A misuse is noted as a fault, and the call still returns success: the
// user's own check would often end the process, and the finding would lose its line.

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "cuda/emulator/graph.h"
#include "cuda/emulator/memory.h"
#include "cuda/emulator/scheduler.h"
#include "cuda/emulator/shared_memory.h"

namespace ctc::gpu::emulator {
namespace {

cudaError_t last_error = cudaSuccess;
Grid next_grid;

cudaError_t fail(cudaError_t error) { return last_error = error; }

cudaError_t misuse(const char* kind, CodeAddress code, const std::string& what) {
  note_fault(kind, code, nullptr,
             [&] { return std::string("has ") + kind + " at " + source_line(code) + ": " + what; });
  halt_device();
  return cudaSuccess;
}

cudaError_t enqueue(std::function<void()> work) {
  if (being_captured) {
    being_captured->push_back(std::move(work));
  } else {
    work();
  }
  return cudaSuccess;
}

void forbid_in_capture(const char* call, CodeAddress code) {
  if (being_captured) misuse("a call that no graph can capture", code, call);
}

cudaError_t allocate(void** address, std::size_t bytes, std::uint8_t kind) {
  try {
    *address = bytes == 0 ? nullptr : reserve(bytes, kind, "a buffer from cudaMalloc");
    return cudaSuccess;
  } catch (const std::bad_alloc&) {
    note_lack("room for more than 4 GB of device memory");
    return fail(cudaErrorMemoryAllocation);
  }
}

cudaError_t free_now(void* address, CodeAddress code) {
  if (address == nullptr || release(address)) return cudaSuccess;
  return misuse("a bad cudaFree", code, "no buffer starts at that address");
}

// Why that side of a copy is wrong; empty if it is right.
std::string check_side(const char* side, const void* address, std::size_t bytes,
                       std::optional<bool> on_device) {
  const Buffer* buffer = nearest_buffer(address);
  if (!space.has(address))
    return on_device == true ? std::string("its ") + side + " is not device memory" : "";
  if (on_device == false && (buffer == nullptr || buffer->kind != kManaged))
    return std::string("its ") + side + " is device memory, and is said to be the host's";
  const std::size_t offset =
      buffer == nullptr ? 0 : space.offset_of(address) - space.offset_of(buffer->start);
  if (is_within_a_buffer(address, bytes) && offset >= buffer->first &&
      offset + bytes <= buffer->end)
    return "";
  return "its " + std::to_string(bytes) + " bytes start at " + describe_address(address);
}

cudaError_t copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                 CodeAddress code) {
  if (bytes == 0) return cudaSuccess;
  const auto on_device = [&](cudaMemcpyKind mixed) {
    if (kind == cudaMemcpyDefault) return std::optional<bool>();
    return std::optional(kind == mixed || kind == cudaMemcpyDeviceToDevice);
  };
  std::string wrong = check_side("source", from, bytes, on_device(cudaMemcpyDeviceToHost));
  if (wrong.empty()) wrong = check_side("target", to, bytes, on_device(cudaMemcpyHostToDevice));
  if (!wrong.empty()) return misuse("a bad cudaMemcpy", code, wrong);
  return enqueue([=] {
    std::memmove(to, from, bytes);
    if (space.has(to))
      space.has(from) ? copy_written_flags(to, from, bytes) : mark_written(to, bytes);
  });
}

cudaError_t fill(void* to, int value, std::size_t bytes, CodeAddress code) {
  if (bytes == 0) return cudaSuccess;
  if (const std::string wrong = check_side("target", to, bytes, true); !wrong.empty())
    return misuse("a bad cudaMemset", code, wrong);
  return enqueue([=] {
    std::memset(to, value, bytes);
    mark_written(to, bytes);
  });
}

// Empty if it is within them all.
std::string broken_limit(const Grid& grid, std::size_t shared_bytes) {
  const cudaDeviceProp device;
  std::string broken;
  const auto check = [&](double count, const char* what, auto most) {
    if (broken.empty() && count > static_cast<double>(most)) {
      broken = std::string(grid.kernel) + " gets " +
               std::to_string(static_cast<std::size_t>(count)) + " " + what + "; the limit is " +
               std::to_string(most);
    }
  };
  const auto [x, y, z] = grid.threads;
  check(std::min(1e18, 1.0 * x * y * z), "threads in a block", device.maxThreadsPerBlock);
  check(z, "threads along z", device.maxThreadsDim[2]);
  check(grid.blocks.x, "blocks along x", device.maxGridSize[0]);
  check(grid.blocks.y, "blocks along y", device.maxGridSize[1]);
  check(grid.blocks.z, "blocks along z", device.maxGridSize[2]);
  check(std::min(1e18, static_cast<double>(shared_bytes)), "bytes of dynamic shared memory",
        most_shared_bytes());
  check(static_cast<double>(grid.parameters.size()), "bytes of parameters", kMostParameterBytes);
  return broken;
}

}  // namespace

void note_kernel(const char* name, void (*run)(void*), const void* parameters, std::size_t bytes) {
  if (turn.in_kernel) {
    note_lack("launches from a kernel", __builtin_return_address(0));
    abandon_grid();
  }
  const auto* first = static_cast<const std::byte*>(parameters);
  next_grid = {name, run, {first, first + bytes}, {}, {}};
}

void launch(dim3 grid, dim3 block, std::size_t shared_bytes, cudaStream_t /*stream*/) {
  Grid own = std::move(next_grid);
  own.blocks = grid;
  own.threads = block;
  if (const std::string broken = broken_limit(own, shared_bytes); !broken.empty()) {
    misuse("a launch over the limits", __builtin_return_address(0), broken);
  } else if (std::min({grid.x, grid.y, grid.z, block.x, block.y, block.z}) == 0) {
    fail(cudaErrorInvalidConfiguration);  // It had nothing to do, so a caller may ignore this.
  } else {
    enqueue([shared_bytes, own = std::move(own)] {
      prepare_shared_memory(shared_bytes);
      run_grid(own);
    });
  }
}

}  // namespace ctc::gpu::emulator

inline namespace emulated_cuda {

namespace emulator = ctc::gpu::emulator;

cudaError_t cudaMalloc(void** address, std::size_t bytes) {
  emulator::forbid_in_capture("cudaMalloc", __builtin_return_address(0));
  return emulator::allocate(address, bytes, 0);
}

cudaError_t cudaMallocAsync(void** address, std::size_t bytes, cudaStream_t /*stream*/) {
  return emulator::allocate(address, bytes, 0);
}

cudaError_t cudaMallocManaged(void** address, std::size_t bytes, unsigned /*flags*/) {
  emulator::forbid_in_capture("cudaMallocManaged", __builtin_return_address(0));
  return emulator::allocate(address, bytes, emulator::kManaged);
}

cudaError_t cudaFree(void* address) {
  emulator::forbid_in_capture("cudaFree", __builtin_return_address(0));
  return emulator::free_now(address, __builtin_return_address(0));
}

cudaError_t cudaFreeAsync(void* address, cudaStream_t /*stream*/) {
  if (!emulator::being_captured) return emulator::free_now(address, __builtin_return_address(0));
  // Each replay uses it, so it lasts as long as the graph.
  return emulator::enqueue([kept = std::shared_ptr<void>(address, emulator::release)] {});
}

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  emulator::forbid_in_capture("cudaMemcpy", __builtin_return_address(0));
  return emulator::copy(to, from, bytes, kind, __builtin_return_address(0));
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t /*stream*/) {
  return emulator::copy(to, from, bytes, kind, __builtin_return_address(0));
}

cudaError_t cudaMemset(void* to, int value, std::size_t bytes) {
  emulator::forbid_in_capture("cudaMemset", __builtin_return_address(0));
  return emulator::fill(to, value, bytes, __builtin_return_address(0));
}

cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t /*stream*/) {
  return emulator::fill(to, value, bytes, __builtin_return_address(0));
}

cudaError_t cudaDeviceSynchronize() {
  emulator::forbid_in_capture("a wait for the device", __builtin_return_address(0));
  return cudaSuccess;
}

cudaError_t cudaGetLastError() { return std::exchange(emulator::last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return emulator::last_error; }

const char* cudaGetErrorName(cudaError_t error) {
  switch (error) {
    case cudaSuccess: return "cudaSuccess";
    case cudaErrorInvalidValue: return "cudaErrorInvalidValue";
    case cudaErrorMemoryAllocation: return "cudaErrorMemoryAllocation";
    case cudaErrorInvalidConfiguration: return "cudaErrorInvalidConfiguration";
    case cudaErrorInvalidDevice: return "cudaErrorInvalidDevice";
    default: return "cudaErrorUnknown";
  }
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  const cudaDeviceProp all;
  switch (attribute) {
    case cudaDevAttrMaxThreadsPerBlock: *value = all.maxThreadsPerBlock; break;
    case cudaDevAttrMaxSharedMemoryPerBlock:
      *value = static_cast<int>(all.sharedMemPerBlock);
      break;
    case cudaDevAttrWarpSize: *value = all.warpSize; break;
    case cudaDevAttrMultiProcessorCount: *value = all.multiProcessorCount; break;
    case cudaDevAttrComputeCapabilityMajor: *value = all.major; break;
    case cudaDevAttrComputeCapabilityMinor: *value = all.minor; break;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
      *value = static_cast<int>(all.sharedMemPerBlockOptin);
      break;
  }
  return cudaSetDevice(device);
}

}  // namespace emulated_cuda
