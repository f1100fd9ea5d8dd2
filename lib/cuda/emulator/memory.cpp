#include "cuda/emulator/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <map>
#include <span>

#include "cuda/emulator/clock.h"
#include "cuda/emulator/scheduler.h"

namespace ctc::gpu::emulator {
namespace {

constexpr std::size_t kMostSpaceBytes = std::size_t{64} << 30U;
constexpr std::size_t kLeastSpaceBytes = std::size_t{64} << 20U;
constexpr std::size_t kGapsInSpace = 4096;
constexpr const char* kNoAddresses = "memory or addresses, which this machine limits";
constexpr std::size_t kBufferAlignment = 256;

std::map<std::size_t, Buffer>& buffers() {
  static auto* const by_offset = new std::map<std::size_t, Buffer>;  // Used from destructors too.
  return *by_offset;
}

std::size_t reserved = 0;

// An index must be this far out to reach another buffer, where it might not be noticed.
std::size_t gap_bytes() { return space.size / kGapsInSpace; }

template <class Entry>
std::span<Entry*> chunks_of(const WordTable<Entry>& table) {
  return {table.chunks, space.size / kWordBytes / table.kWordsInChunk};
}

template <class Entry>
void clear(const WordTable<Entry>& table) {
  for (Entry*& chunk : chunks_of(table)) {
    if (chunk != nullptr) munmap(std::exchange(chunk, nullptr), table.kChunkBytes);
  }
}

// Under a limit such as ulimit -v, it leaves most addresses for histories and for the program.
void make_space() {
  for (std::size_t size = kMostSpaceBytes; size >= kLeastSpaceBytes; size /= 2) {
    auto* const all = static_cast<std::uint8_t*>(map_zeros(4 * size));
    if (all == nullptr) continue;
    munmap(all + size + size / 2, 4 * size - size - size / 2);
    std::uint8_t* const tables = all + size + size / kWordBytes;
    space = {reinterpret_cast<std::uintptr_t>(all),
             size,
             all + size,
             {reinterpret_cast<WordHistory**>(tables)},
             {reinterpret_cast<MoreHistory**>(tables + size / 8)}};
    return;
  }
  throw NoRoom(kNoAddresses);
}

std::size_t words_to(std::size_t offset) { return (offset + kWordBytes - 1) / kWordBytes; }

}  // namespace

void* map_zeros(std::size_t bytes) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  void* const address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (address == MAP_FAILED) return nullptr;
  madvise(address, bytes, MADV_NOHUGEPAGE);  // Most buffers are far smaller than a huge page.
  return address;
}

[[gnu::noinline]] void* map_zeros_in_kernel(std::size_t bytes) {
  if (void* const address = map_zeros(bytes)) return address;
  note_lack(kNoAddresses);
  abandon_grid();
}

std::byte* reserve(std::size_t bytes, std::uint8_t kind, std::string name) {
  if (space.size == 0) make_space();
  if (bytes > kH100.totalGlobalMem - reserved)
    throw NoRoom("room for more than 4 GB of device memory");
  const std::size_t gap = gap_bytes();
  std::size_t offset = gap;
  for (const auto& [start, other] : buffers()) {
    if (offset + bytes + gap <= start) break;
    // In whole gaps, so that the same pages serve call after call.
    offset = ((start + other.size) / gap + 2) * gap + buffers().size() % 8 * kBufferAlignment;
  }
  if (offset + bytes + gap > space.size)
    throw NoRoom(space.size < kMostSpaceBytes ? kNoAddresses : "room for so many buffers");
  auto* const start = reinterpret_cast<std::byte*>(space.flags) - space.size + offset;
  Buffer& buffer = buffers()[offset] = {start, bytes, kind, std::move(name), 0, 0, ticks.now};
  reserved += bytes;
  std::fill_n(buffer.start, bytes, std::byte{0xFF});
  set_bounds(buffer, 0, bytes, false);
  return buffer.start;
}

bool release(const void* start) {
  const auto buffer = buffers().find(space.offset_of(start));
  if (buffer == buffers().end()) return false;
  set_bounds(buffer->second, 0, 0, false);
  reserved -= buffer->second.size;
  buffers().erase(buffer);
  return true;
}

std::size_t bytes_reserved() { return reserved; }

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
  clear(space.histories);
  clear(space.more_histories);
  for (auto& [offset, buffer] : buffers()) buffer.made_at = 0;
}

std::string describe_address(const volatile void* address) {
  const Buffer* buffer = nearest_buffer(address);
  if (buffer == nullptr) return "an address that is not the device's";
  const auto offset = static_cast<std::ptrdiff_t>(space.offset_of(address) -
                                                  space.offset_of(buffer->start + buffer->first));
  const auto size = static_cast<std::ptrdiff_t>(buffer->end - buffer->first);
  if (std::max(-offset, offset - size) >= static_cast<std::ptrdiff_t>(gap_bytes()))
    return "device memory that was freed, or is near no buffer";
  return "byte " + std::to_string(offset) + " of the " + std::to_string(size) + " in " +
         buffer->name;
}

}  // namespace ctc::gpu::emulator
