#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

// The emulated device's memory. Its addresses are not valid on the host, so host code that follows
// one crashes, as it would with a GPU.

namespace ctc::gpu::emulator {

// The rest of an allocation, from some address in it.
struct Extent {
  std::byte* bytes = nullptr;
  std::uint8_t* written = nullptr;  // A flag for each byte.
  std::size_t size = 0;
};

// Fresh memory is unwritten, and holds bits that are NaN in every floating-point type.
[[nodiscard]] std::byte* reserve(std::size_t bytes);
void release(const std::byte* address);

// Nothing for a host address, or for memory that was released.
[[nodiscard]] std::optional<Extent> find_extent(const void* address);

}  // namespace ctc::gpu::emulator
