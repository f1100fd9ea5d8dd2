#include "cuda/emulator/access_checks.h"

#include <link.h>

#include <algorithm>
#include <cstring>

#include "cuda/emulator/clock.h"
#include "cuda/emulator/shared_memory.h"

namespace ctc::gpu::emulator {
namespace {

constexpr std::uintptr_t kCodeRange = std::uintptr_t{1} << Access::kCodeBits;
constexpr unsigned kAccessesInATurn = 1U << 16U;

struct Attempt {
  Use use;
  const volatile void* address;
  CodeAddress code;

  [[nodiscard]] std::string describe() const {
    constexpr std::array kVerbs{" reads ", " writes ", " atomically updates "};
    return kVerbs.at(static_cast<std::size_t>(use)) + describe_address(address);
  }
};

[[gnu::noinline]] void note_access(const char* kind, const Attempt& attempt) {
  note_fault(kind, attempt.code, nullptr, [&] {
    return std::string("has ") + kind + " at " + describe_turn(attempt.code) + attempt.describe();
  });
}

[[noreturn, gnu::noinline]] void refuse(const char* kind, const Attempt& attempt) {
  note_access(kind, attempt);
  abandon_grid();
}

// A GPU seldom stops for a read just past a buffer, and many kernels make and drop such reads. So
// the read goes on, and gets NaN or -1.
[[gnu::noinline]] void note_out_of_bounds(const Attempt& attempt, std::size_t bytes) {
  note_access("an access out of bounds", attempt);
  if (attempt.use != Use::read) abandon_grid();
  auto* const first = static_cast<std::byte*>(const_cast<void*>(attempt.address));
  for (std::size_t i = 0; i < bytes && space.has(first + i); ++i) {
    const std::size_t at = space.offset_of(first + i);
    if ((space.flags[at / kWordBytes] >> at % kWordBytes & 1U) == 0) first[i] = std::byte{0xFF};
  }
}

[[gnu::noinline]] void note_race(const Attempt& attempt, Access earlier, bool was_write) {
  // Of all addresses with those low bits, it is the nearest.
  const auto here = reinterpret_cast<std::uintptr_t>(attempt.code);
  const std::uintptr_t ahead = (earlier.code - here + kCodeRange / 2) % kCodeRange;
  const CodeAddress there = static_cast<const char*>(attempt.code) + ahead - kCodeRange / 2;
  note_fault("a race", attempt.code, there, [&] {
    const char* verb = earlier.is_atomic ? " atomically updates" : was_write ? " writes" : " reads";
    return "has a race at " + describe_turn(attempt.code) + attempt.describe() + ", and " +
           describe_thread(earlier.thread, ticks.block_of(earlier)) + verb + " it at " +
           source_line(there) + ", with no barrier between";
  });
}

void check_on_host(const Attempt& attempt, std::size_t bytes) {
  const Buffer* buffer = nearest_buffer(attempt.address);
  if (buffer != nullptr && buffer->kind == kManaged) {
    if (attempt.use != Use::read) mark_written(const_cast<const void*>(attempt.address), bytes);
    return;
  }
  note_fault("a host access to device memory", attempt.code, nullptr, [&] {
    return "has a host access to device memory at " + source_line(attempt.code) + ": the host" +
           attempt.describe();
  });
}

void record(const Attempt& attempt, Access own, WordHistory& history, bool in_shared) {
  const auto is_before = [&](const Access& earlier) {
    return ticks.is_before(earlier, turn.thread, in_shared);
  };
  const auto races = [&](const Access& earlier) {
    return !is_before(earlier) && (earlier.bytes & own.bytes) != 0 &&
           !(earlier.is_atomic && own.is_atomic) && !ticks.has_fenced;
  };
  if (races(history.write)) note_race(attempt, history.write, true);
  if (attempt.use != Use::read) {
    if (races(history.read)) note_race(attempt, history.read, false);
    if (races(history.other_read)) note_race(attempt, history.other_read, false);
    // Of atomics that are not ordered, the first stays, to be held against this thread later.
    if (!own.is_atomic || is_before(history.write)) history.write = own;
  } else if (is_before(history.read)) {
    history.read = own;
  } else if (is_before(history.other_read) ||
             history.other_read.thread / kWarpSize == history.read.thread / kWarpSize) {
    history.other_read = own;  // Best from another warp, which no __syncwarp can order.
  }
}

// Constants, __device__ variables, and the emulator's own.
bool is_static_data(const volatile void* address) {
  struct Segment {
    std::uintptr_t start;
    std::size_t size;
  };
  static Segment latest{};
  const auto place = reinterpret_cast<std::uintptr_t>(address);
  static std::vector<Segment> seen;
  if (std::ranges::any_of(seen, [&](const Segment& one) { return place - one.start < one.size; }))
    return true;
  const auto search = [](dl_phdr_info* module, std::size_t /*size*/, void* wanted) {
    for (const auto& part : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
      latest = {module->dlpi_addr + part.p_vaddr, part.p_memsz};
      if (part.p_type == PT_LOAD &&
          reinterpret_cast<std::uintptr_t>(wanted) - latest.start < latest.size)
        return 1;
    }
    return 0;
  };
  if (dl_iterate_phdr(search, const_cast<void*>(address)) == 0) return false;
  seen.push_back(latest);
  return true;
}

void yield_now_and_then() {
  static unsigned accesses = 0;
  if (++accesses % kAccessesInATurn == 0) yield();
}

}  // namespace

void check_device_access(Use use, const volatile void* address, std::size_t bytes,
                         std::size_t alignment, CodeAddress code) {
  const Attempt attempt{use, address, code};
  if (!turn.in_kernel) return check_on_host(attempt, bytes);
  yield_now_and_then();
  const std::size_t start = space.offset_of(address);
  if ((start & (alignment - 1)) != 0) refuse("a misaligned access", attempt);
  Access own{};
  own.tick = ticks.now & ((1U << Access::kTickBits) - 1);
  own.thread = turn.thread % kMostThreads;
  own.is_atomic = use == Use::atomic;
  own.code = reinterpret_cast<std::uintptr_t>(code) % kCodeRange;
  // One word will do, since a struct is copied with its padding.
  bool is_written = false;
  for (std::size_t at = start, end = start + bytes; at < end; at = (at | (kWordBytes - 1)) + 1) {
    const std::size_t word = at / kWordBytes;
    own.bytes = ((1U << std::min(end - at, kWordBytes)) - 1) << at % kWordBytes & kBytesInBounds;
    const std::uint8_t flags = space.flags[word];
    if ((flags & own.bytes) != own.bytes) return note_out_of_bounds(attempt, bytes);
    WordHistory& history = space.histories[word];
    const bool in_shared = (flags & kShared) != 0;
    if (in_shared && history.write.tick < ticks.block_start) {
      if (history.write.tick < ticks.launch_start) note_use_of_shared(address, code);
      // What an earlier block left would make the result depend on that.
      std::memset(static_cast<char*>(const_cast<void*>(address)) + (word * kWordBytes - start),
                  0xFF, kWordBytes);
    } else {
      is_written = is_written || in_shared || (flags & kWritten) != 0;
    }
    if (use != Use::read) space.flags[word] = flags | kWritten;
    record(attempt, own, history, in_shared);
  }
  if (use != Use::write && !is_written && bytes > 0)
    note_access("a read of unwritten memory", attempt);
}

void check_access_elsewhere(Use use, const volatile void* address, CodeAddress code) {
  yield_now_and_then();
  if (!is_static_data(address)) refuse("an access outside device memory", {use, address, code});
}

void start_atomic(const volatile void* address, std::size_t bytes, void* old_value) {
  check_access(Use::atomic, address, bytes, bytes, __builtin_return_address(0));
  std::memcpy(old_value, const_cast<const void*>(address), bytes);
}

void finish_atomic(volatile void* address, std::size_t bytes, const void* new_value) {
  std::memcpy(const_cast<void*>(address), new_value, bytes);
}

void fence() { ticks.has_fenced = true; }

}  // namespace ctc::gpu::emulator
