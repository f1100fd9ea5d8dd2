#include "cuda/emulator/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <map>
#include <new>

namespace ctc::gpu::emulator {
namespace {

constexpr std::size_t kSpaceBytes = std::size_t{4} << 30U;
constexpr std::size_t kWords = kSpaceBytes / kWordBytes;
// An index must be this far out to land in another buffer, where it would not be noticed.
constexpr std::size_t kGapBytes = 1U << 20U;
constexpr std::size_t kBufferAlignment = 256;

std::map<std::size_t, Buffer>& buffers() {
  static auto* const by_offset = new std::map<std::size_t, Buffer>;  // Used from destructors too.
  return *by_offset;
}

// Only the pages that are touched take memory.
void* map_zeros(std::size_t bytes, void* in_place_of = nullptr) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (in_place_of ? MAP_FIXED : 0);
  void* const address = mmap(in_place_of, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (address == MAP_FAILED) throw std::bad_alloc();
  return address;
}

std::size_t words_to(std::size_t offset) { return (offset + kWordBytes - 1) / kWordBytes; }

}  // namespace

std::byte* reserve(std::size_t bytes, std::uint8_t kind, std::string name) {
  static auto* const all = static_cast<std::byte*>(map_zeros(kSpaceBytes));
  if (space.size == 0) {
    space = {reinterpret_cast<std::uintptr_t>(all), kSpaceBytes,
             static_cast<std::uint8_t*>(map_zeros(kWords)),
             static_cast<WordHistory*>(map_zeros(kWords * sizeof(WordHistory)))};
  }
  if (bytes > kSpaceBytes) throw std::bad_alloc();
  std::size_t offset = kGapBytes;
  for (const auto& [start, other] : buffers()) {
    if (offset + bytes + kGapBytes <= start) break;
    // In whole gaps, so that the same pages serve call after call.
    offset = ((start + other.size) / kGapBytes + 2) * kGapBytes +
             buffers().size() % 8 * kBufferAlignment;
  }
  if (offset + bytes + kGapBytes > kSpaceBytes) throw std::bad_alloc();
  Buffer& buffer = buffers()[offset] = {all + offset, bytes, kind, std::move(name), 0, 0};
  std::fill_n(buffer.start, bytes, std::byte{0xFF});
  set_bounds(buffer, 0, bytes, false);
  return buffer.start;
}

bool release(const void* start) {
  const auto buffer = buffers().find(space.offset_of(start));
  if (buffer == buffers().end()) return false;
  set_bounds(buffer->second, 0, 0, false);
  buffers().erase(buffer);
  return true;
}

Buffer* nearest_buffer(const volatile void* address) {
  if (buffers().empty() || !space.has(address)) return nullptr;
  const std::size_t offset = space.offset_of(address);
  const auto after = buffers().upper_bound(offset);
  if (after == buffers().begin()) return &after->second;
  const auto before = std::prev(after);
  const std::size_t end = before->first + before->second.size;
  const bool is_next =
      after != buffers().end() && offset > end && after->first - offset < offset - end;
  return &(is_next ? after : before)->second;
}

bool is_within_a_buffer(const void* address, std::size_t bytes) {
  const Buffer* buffer = nearest_buffer(address);
  if (buffer == nullptr) return false;
  const std::size_t offset = space.offset_of(address) - space.offset_of(buffer->start);
  return offset <= buffer->size && bytes <= buffer->size - offset;
}

void set_bounds(Buffer& buffer, std::size_t first, std::size_t end, bool is_written) {
  std::uint8_t* const flags = space.flags + space.offset_of(buffer.start) / kWordBytes;
  std::fill(flags + buffer.first / kWordBytes, flags + words_to(buffer.end), 0);
  const unsigned common = buffer.kind | (is_written ? kWritten : 0);
  std::fill(flags + first / kWordBytes, flags + end / kWordBytes, common | kBytesInBounds);
  if (const std::size_t rest = end % kWordBytes; rest > 0)
    flags[end / kWordBytes] = static_cast<std::uint8_t>(common | ((1U << rest) - 1));
  buffer.first = first;
  buffer.end = end;
}

void mark_written(const void* address, std::size_t bytes) {
  const std::size_t offset = space.offset_of(address);
  std::for_each(space.flags + offset / kWordBytes, space.flags + words_to(offset + bytes),
                [](std::uint8_t& flags) { flags |= kWritten; });
}

void copy_written_flags(const void* to, const void* from, std::size_t bytes) {
  for (std::size_t i = 0; i < bytes; ++i) {
    if ((space.flags[(space.offset_of(from) + i) / kWordBytes] & kWritten) != 0)
      space.flags[(space.offset_of(to) + i) / kWordBytes] |= kWritten;
  }
}

void forget_histories() {
  if (space.size > 0) map_zeros(kWords * sizeof(WordHistory), space.histories);
}

std::string describe_address(const volatile void* address) {
  const Buffer* buffer = nearest_buffer(address);
  if (buffer == nullptr) return "an address that is not the device's";
  const auto offset = static_cast<std::ptrdiff_t>(space.offset_of(address) -
                                                  space.offset_of(buffer->start + buffer->first));
  const auto size = static_cast<std::ptrdiff_t>(buffer->end - buffer->first);
  if (std::max(-offset, offset - size) >= static_cast<std::ptrdiff_t>(kGapBytes))
    return "device memory that was freed, or is near no buffer";
  return "byte " + std::to_string(offset) + " of the " + std::to_string(size) + " in " +
         buffer->name;
}

}  // namespace ctc::gpu::emulator
