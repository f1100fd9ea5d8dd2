#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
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
};

struct Access {
  static constexpr unsigned kTickBits = 26;
  static constexpr unsigned kCodeBits = 23;

  std::uint64_t tick : kTickBits;  // See clock.h.
  std::uint64_t thread : 10;
  std::uint64_t bytes : 4;  // A bit for each.
  std::uint64_t is_atomic : 1;
  std::uint64_t code : kCodeBits;  // The low bits of its address.
};

// Two readers that are not ordered are enough: any writer differs from one of them.
struct WordHistory {
  Access write;
  Access read;
  Access other_read;
};

struct AddressSpace {
  std::uintptr_t start = 0;
  std::size_t size = 0;  // 0 until the first buffer is made.
  std::uint8_t* flags = nullptr;
  WordHistory* histories = nullptr;

  [[nodiscard]] std::size_t offset_of(const volatile void* address) const {
    return reinterpret_cast<std::uintptr_t>(address) - start;
  }
  [[nodiscard]] bool has(const volatile void* address) const { return offset_of(address) < size; }
};
inline AddressSpace space;

struct Buffer {
  std::byte* start;
  std::size_t size;
  std::uint8_t kind;  // 0, kShared or kManaged.
  std::string name;
  // The part that a kernel may use.
  std::size_t first;
  std::size_t end;
};

// It holds bytes of 0xFF, which are NaN or -1. Throws std::bad_alloc.
[[nodiscard]] std::byte* reserve(std::size_t bytes, std::uint8_t kind, std::string name);
// False if no buffer starts there.
bool release(const void* start);

// The buffer that holds the address, or else the nearest; null if there is none.
[[nodiscard]] Buffer* nearest_buffer(const volatile void* address);
// Whether one buffer holds all of those bytes.
[[nodiscard]] bool is_within_a_buffer(const void* address, std::size_t bytes);

// Sets the part that a kernel may use, and whether that counts as written.
void set_bounds(Buffer& buffer, std::size_t first, std::size_t end, bool is_written);
void mark_written(const void* address, std::size_t bytes);
void copy_written_flags(const void* to, const void* from, std::size_t bytes);
void forget_histories();

// "byte 40 of labels, which has 24"
[[nodiscard]] std::string describe_address(const volatile void* address);

}  // namespace ctc::gpu::emulator
