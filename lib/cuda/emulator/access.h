#pragma once

#include "cuda/emulator/memory.h"
#include "cuda/emulator/scheduler.h"

// Takes each access of instrumented code to the checks that apply to it.

namespace ctc::gpu::emulator {

struct Attempt {
  Use use;
  Mode mode;
  const volatile void* address;
  std::size_t bytes;
  CodeAddress code;

  [[nodiscard]] std::string describe() const;  // " reads byte 4 of the 16 in labels"
};

[[nodiscard]] const char* verb_of(Use use);  // " reads"

// Notes "has KIND at ctc.cu:41, in walk: thread 3 of block 7 reads byte 4 of the 16 in labels".
void note_access(const char* kind, const Attempt& attempt, const char* more = "");

void check_device_access(const Attempt& attempt, std::size_t alignment);
void check_access_elsewhere(const Attempt& attempt);

// Before each access, on the host or in a kernel. It may not return.
inline void check_access(const Attempt& attempt, std::size_t alignment) {
  if (space.has(attempt.address)) return check_device_access(attempt, alignment);
  if (turn.in_kernel && !turn.has_on_stack(attempt.address)) check_access_elsewhere(attempt);
}

// A bit for each byte of the word at `offset` that lies from there to `end`.
[[nodiscard]] inline unsigned bytes_in_word(std::size_t offset, std::size_t end) {
  return ((1U << std::min(end - offset, kWordBytes)) - 1) << offset % kWordBytes & kBytesInBounds;
}
[[nodiscard]] inline std::size_t start_of_next_word(std::size_t offset) {
  return (offset | (kWordBytes - 1)) + 1;
}

}  // namespace ctc::gpu::emulator
