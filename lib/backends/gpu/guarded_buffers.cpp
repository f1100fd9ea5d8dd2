#include "backends/gpu/guarded_buffers.h"

#include <algorithm>

namespace ctc {
namespace {

// A multiple of the device's alignment, so that the buffers keep it.
constexpr std::size_t kDeviceGuardBytes = 256;

// Read as any floating-point type it is NaN, and as an integer -1.
const std::vector<std::byte>& guard_zone() {
  static const std::vector<std::byte> zone(kDeviceGuardBytes, std::byte{0xFF});
  return zone;
}

}  // namespace

std::byte* GuardedBuffers::scratch(const char* name, std::size_t bytes) {
  buffers_.push_back({name, bytes, gpu::allocate(bytes + 2 * kDeviceGuardBytes)});
  std::byte* const start = buffers_.back().memory.get() + kDeviceGuardBytes;
  gpu::upload(guard_zone(), start - kDeviceGuardBytes, stream_);
  gpu::upload(guard_zone(), start + bytes, stream_);
  gpu::declare_bounds(name, start, bytes, /*has_values=*/false);
  return start;
}

std::byte* GuardedBuffers::input(const char* name, std::span<const std::byte> host) {
  std::byte* const start = scratch(name, host.size());
  gpu::upload(host, start, stream_);
  buffers_.back().original = host;
  return start;
}

std::byte* GuardedBuffers::output(const char* name, std::span<std::byte> host) {
  std::byte* const start = scratch(name, host.size());
  gpu::upload(host, start, stream_);
  // The upload was only a marker, which a kernel must not read.
  gpu::declare_bounds(name, start, host.size(), /*has_values=*/false);
  buffers_.back().destination = host;
  return start;
}

void GuardedBuffers::reclaim() const {
  for (const Buffer& buffer : buffers_)
    gpu::reclaim(buffer.memory.get() + kDeviceGuardBytes, buffer.bytes, stream_);
}

std::vector<std::string> GuardedBuffers::collect() const {
  reclaim();
  gpu::synchronise(stream_);
  std::vector<std::string> faults;
  for (const Buffer& buffer : buffers_) {
    const auto expect = [&](const std::byte* address, std::span<const std::byte> bytes,
                            const char* fault) {
      std::vector<std::byte> now(bytes.size());
      gpu::download(address, now, stream_);
      if (!std::ranges::equal(now, bytes))
        faults.push_back(std::string(fault) + " the " + buffer.name + " buffer");
    };
    const std::byte* const start = buffer.memory.get() + kDeviceGuardBytes;
    expect(start - kDeviceGuardBytes, guard_zone(), "wrote before the start of");
    expect(start + buffer.bytes, guard_zone(), "wrote past the end of");
    expect(start, buffer.original, "changed");
    gpu::download(start, buffer.destination, stream_);
  }
  return faults;
}

}  // namespace ctc
