#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

// The little that we need of CUDA. device_driver.cpp has it for a GPU, and
// emulator/device.cpp for the CPU; a program links one of them.

struct CUstream_st;

namespace ctc::gpu {

using Stream = CUstream_st*;  // cudaStream_t

// After one, the process should not use the device again.
class DeviceError : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

// A kernel broke the rules of memory or of synchronisation.
class KernelFault : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

// The emulator met CUDA that it does not have.
class Unsupported : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

// Not for a fork server, whose copies could not use CUDA. Throws DeviceError if there is none.
[[nodiscard]] int device_count();

// Makes the device current, and gives a stream of its own that lasts as long as the process.
[[nodiscard]] Stream use_device(int index);
[[nodiscard]] std::string device_name();

struct Release {
  void operator()(std::byte* address) const noexcept;
};
using DeviceMemory = std::unique_ptr<std::byte, Release>;

// Aligned to 256 bytes. Throws std::bad_alloc if the device is full.
[[nodiscard]] DeviceMemory allocate(std::size_t bytes);

// For the emulator, which then holds kernels to this part of an allocation. Unless it `has_values`,
// it must be written before it is read.
void declare_bounds(const char* name, const std::byte* start, std::size_t bytes, bool has_values);

// For the emulator: the caller's next work on the stream may read or overwrite these bytes.
void reclaim(const std::byte* start, std::size_t bytes, Stream stream);

// What the emulator has found since it was last asked; on a GPU, nothing. Any that are not taken
// make the next wait throw KernelFault.
struct FaultInSource {
  std::string site;                  // "a race at ctc.cu:41 and ctc.cu:44"
  std::string message;               // It completes "the backend …".
  bool halts = false;                // As on a GPU, nothing ran after it.
  std::vector<std::string> origins;  // Faults that share one are likely to have one cause.
  bool is_warning = false;
  bool depends_on_order = false;  // A race of threads, whose values may follow from their order.
  std::string sanitizer_tool;  // The tool of compute-sanitizer that looks for it on a GPU, if any.
};
[[nodiscard]] std::vector<FaultInSource> take_faults_in_source();

// The shuffles that got an undefined value since this was last asked. Many kernels drop such a
// value, so one is a fault only if a Variation of it changes an output.
[[nodiscard]] std::vector<FaultInSource> take_undefined_values();

// Other choices for what CUDA leaves open. They hold until the next call of `vary`.
struct Variation {
  bool reverses_threads = false;
  std::vector<std::string> undefined_values;  // The sites at which they are to differ.
};
void vary(const Variation& variation);

// Each waits for the stream, before and after.
void upload(std::span<const std::byte> from, std::byte* to, Stream stream);
void download(const std::byte* from, std::span<std::byte> to, Stream stream);
void synchronise(Stream stream);

// The mean seconds of `rounds` of the work that `enqueue` puts on the stream, by the device's
// clock.
[[nodiscard]] double time_rounds(Stream stream, std::size_t rounds,
                                 const std::function<void()>& enqueue);

// Records the work that `enqueue` puts on the stream as a graph, without running it. Each call of
// the result enqueues that graph.
[[nodiscard]] std::function<void()> capture(Stream stream, const std::function<void()>& enqueue);

}  // namespace ctc::gpu
