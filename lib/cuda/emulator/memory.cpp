#include "cuda/emulator/memory.h"

#include <map>
#include <vector>

namespace ctc::gpu::emulator {
namespace {

constexpr std::uintptr_t kFirstAddress = std::uintptr_t{1} << 62U;
constexpr std::uintptr_t kPage = 4096;

struct Allocation {
  std::vector<std::byte> bytes;
  std::vector<std::uint8_t> written;
};

std::map<std::uintptr_t, Allocation> allocations;
std::uintptr_t next_address = kFirstAddress;  // Never reused, so a stale pointer stays invalid.

}  // namespace

std::byte* reserve(std::size_t bytes) {
  const std::uintptr_t address = next_address;
  allocations[address] = {std::vector(bytes, std::byte{0xFF}), std::vector<std::uint8_t>(bytes)};
  next_address += (bytes / kPage + 2) * kPage;
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

void release(const std::byte* address) {
  allocations.erase(reinterpret_cast<std::uintptr_t>(address));
}

std::optional<Extent> find_extent(const void* address) {
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  auto found = allocations.upper_bound(number);
  if (found == allocations.begin()) return std::nullopt;
  auto& [start, allocation] = *--found;
  const std::size_t offset = number - start;
  if (offset > allocation.bytes.size()) return std::nullopt;
  return Extent{allocation.bytes.data() + offset, allocation.written.data() + offset,
                allocation.bytes.size() - offset};
}

}  // namespace ctc::gpu::emulator
