#pragma once

#include <span>
#include <string>
#include <vector>

#include "cuda/device.h"

namespace ctc {

// One call's device memory, with a guard zone on each side of each buffer. The host spans must
// outlive it.
class GuardedBuffers {
 public:
  explicit GuardedBuffers(gpu::Stream stream) : stream_(stream) {}

  // Each gives a device address. An output starts as what `host` holds, such as a marker.
  [[nodiscard]] std::byte* input(const char* name, std::span<const std::byte> host);
  [[nodiscard]] std::byte* output(const char* name, std::span<std::byte> host);
  [[nodiscard]] std::byte* scratch(const char* name, std::size_t bytes);

  // Tells the emulator that the stream's next work may use every buffer. Work on another stream
  // that used one must be ordered before that.
  void reclaim() const;

  // Waits for the stream and copies the outputs back. It gives the damage to guards and inputs, as
  // Reply::memory_faults words it.
  [[nodiscard]] std::vector<std::string> collect() const;

 private:
  struct Buffer {
    const char* name;
    std::size_t bytes;
    gpu::DeviceMemory memory;
    std::span<const std::byte> original;  // Of an input.
    std::span<std::byte> destination;     // Of an output.
  };

  gpu::Stream stream_;
  std::vector<Buffer> buffers_;
};

}  // namespace ctc
