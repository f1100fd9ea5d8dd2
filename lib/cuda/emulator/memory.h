#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <new>
#include <string>

// The device's memory is one range of addresses, with wide gaps between its buffers. Each word of 4
// bytes has a byte of flags, and a record of its latest accesses.

namespace ctc::gpu::emulator {

inline constexpr std::size_t kWordBytes = 4;

enum WordFlag : std::uint8_t {
  kBytesInBounds = 0x0F,  // A bit for each.
  kWritten = 0x10,        // Not for shared memory, whose record of writes says so for each block.
  kShared = 0x20,
  kManaged = 0x40,  // The host may use it too.
  kHasMoreHistory = 0x80,
};

enum class Use { read, write, atomic };

// How an access is made. From `block_atomic` on they are atomic, for a block or for the device.
enum class Mode { plain, is_volatile, block_atomic, atomic };

// It is packed by hand, since the compiler's code for bit-fields takes a third longer.
class Access {
 public:
  static constexpr unsigned kTickBits = 25;
  static constexpr unsigned kCodeBits = 23;

  Access() = default;
  Access(std::uint32_t tick, unsigned thread, unsigned bytes, Mode mode, std::uint64_t code)
      : bits_(bytes | static_cast<unsigned>(mode) << 4U | thread << 6U |
              std::uint64_t{tick} << 16U | code << (16 + kTickBits)) {}

  [[nodiscard]] unsigned bytes() const { return bits_ & 0xFU; }  // A bit for each.
  [[nodiscard]] Mode mode() const { return static_cast<Mode>(bits_ >> 4U & 3U); }
  [[nodiscard]] unsigned thread() const { return bits_ >> 6U & 0x3FFU; }
  // See clock.h.
  [[nodiscard]] std::uint32_t tick() const { return bits_ >> 16U & ((1U << kTickBits) - 1); }
  // The low bits of its address.
  [[nodiscard]] std::uint64_t code() const { return bits_ >> (16 + kTickBits); }
  [[nodiscard]] bool is_atomic() const { return mode() >= Mode::block_atomic; }

 private:
  std::uint64_t bits_ = 0;
};

// Two accesses that are not ordered stand for all of their kind: any later thread differs from one.
using AccessPair = std::array<Access, 2>;

struct WordHistory {
  Access write;
  AccessPair reads;
};

// What few words need.
struct MoreHistory {
  AccessPair atomics;
  // By their first bytes: earlier writes that the latest write does not stand for.
  std::array<Access, kWordBytes> writes;
};

// Zeros, of which only the pages that are touched take memory. Null if there is no room.
[[nodiscard]] void* map_zeros(std::size_t bytes);
// Ends the kernel that needs the room.
[[nodiscard]] void* map_zeros_in_kernel(std::size_t bytes);

// An entry for each word. They take addresses only where kernels have been.
template <class Entry>
struct WordTable {
  static constexpr std::size_t kWordsInChunk = 1 << 15;
  static constexpr std::size_t kChunkBytes = kWordsInChunk * sizeof(Entry);

  Entry** chunks = nullptr;

  [[nodiscard]] const Entry* find(std::size_t word) const {
    const Entry* chunk = chunks[word / kWordsInChunk];
    return chunk == nullptr ? nullptr : chunk + word % kWordsInChunk;
  }
  Entry& operator[](std::size_t word) {
    Entry*& chunk = chunks[word / kWordsInChunk];
    if (chunk == nullptr) [[unlikely]]
      chunk = static_cast<Entry*>(map_zeros_in_kernel(kChunkBytes));
    return chunk[word % kWordsInChunk];
  }
};

struct AddressSpace {
  std::uintptr_t start = 0;
  std::size_t size = 0;  // 0 until the first buffer is made.
  std::uint8_t* flags = nullptr;
  WordTable<WordHistory> histories;
  WordTable<MoreHistory> more_histories;

  [[nodiscard]] std::size_t offset_of(const volatile void* address) const {
    return reinterpret_cast<std::uintptr_t>(address) - start;
  }
  [[nodiscard]] bool has(const volatile void* address) const { return offset_of(address) < size; }
};
inline AddressSpace space;

[[nodiscard]] inline bool is_in_shared_memory(const volatile void* address) {
  return space.has(address) && (space.flags[space.offset_of(address) / kWordBytes] & kShared) != 0;
}

struct Buffer {
  std::byte* start;
  std::size_t size;
  std::uint8_t kind;  // 0, kShared or kManaged.
  std::string name;
  // The part that a kernel may use.
  std::size_t first;
  std::size_t end;
  std::uint32_t made_at = 0;     // The tick. Earlier accesses to these addresses were to another.
  bool is_variable = false;      // A __device__ variable.
  bool host_has_address = true;  // Of a variable, only by cudaGetSymbolAddress.
};

// Its words complete "the emulator lacks …".
class NoRoom : public std::bad_alloc {
 public:
  explicit NoRoom(const char* lack) : lack_(lack) {}
  [[nodiscard]] const char* what() const noexcept override { return lack_; }

 private:
  const char* lack_;
};

// It holds bytes of 0xFF, which are NaN or -1. Throws NoRoom.
[[nodiscard]] std::byte* reserve(std::size_t bytes, std::uint8_t kind, std::string name);
// False if no buffer starts there.
bool release(const void* start);
[[nodiscard]] std::size_t bytes_reserved();

// The buffer that holds the address, or else the nearest; null if there is none.
[[nodiscard]] Buffer* nearest_buffer(const volatile void* address);
// Whether one buffer holds all of those bytes.
[[nodiscard]] bool is_within_a_buffer(const void* address, std::size_t bytes);

// Sets the part that a kernel may use, and whether that counts as written.
void set_bounds(Buffer& buffer, std::size_t first, std::size_t end, bool is_written);
void mark_written(const void* address, std::size_t bytes);
void copy_written_flags(const void* to, const void* from, std::size_t bytes);
// For when the clock starts again.
void forget_histories();

// "byte 40 of the 24 in labels"
[[nodiscard]] std::string describe_address(const volatile void* address);

}  // namespace ctc::gpu::emulator
