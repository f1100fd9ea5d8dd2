#include "cuda/emulator/access.h"

#include <cstring>

#include "cuda/emulator/checks/checks.h"
#include "cuda/emulator/checks/races.h"
#include "cuda/emulator/fences.h"

namespace ctc::gpu::emulator {
namespace {

constexpr unsigned kAccessesInATurn = 1U << 16U;
constexpr unsigned kWeightOfAPoll = 256;  // A volatile or an atomic access may be a wait.
constexpr unsigned kMostPollsInVain = 1U << 24U;

unsigned polls_since_a_store = 0;

// CUDA promises no block that another runs beside it, but a small grid does on a GPU.
void poll(CodeAddress code) {
  turn.accesses += kWeightOfAPoll;
  if (++polls_since_a_store < kMostPollsInVain) return;
  polls_since_a_store = 0;
  if (!has_later_blocks()) return;
  note_lack("a way for a block to wait for a later one", code);
  abandon_grid();
}

void share_turns() {
  if (++turn.accesses < kAccessesInATurn) return;
  turn.accesses = 0;
  yield();
}

// After a fence, a volatile store is how one raises a flag.
Mode mode_of(const Attempt& attempt) {
  const bool is_flag =
      attempt.mode == Mode::is_volatile && attempt.use == Use::write && has_fenced();
  return is_flag ? Mode::atomic : attempt.mode;
}

// Whether any of the word was written, which for shared memory must be by this block.
bool holds_a_value(const Attempt& attempt, std::size_t word, std::uint8_t flags) {
  if ((flags & kShared) == 0) return (flags & kWritten) != 0;
  Access& write = space.histories[word].write;
  if (write.tick() >= ticks.block_start) return true;
  if (write.tick() < ticks.launch_start) count_shared_memory(attempt);
  // What an earlier block left would make the result depend on that.
  auto* const first = static_cast<char*>(const_cast<void*>(attempt.address));
  std::memset(first + (word * kWordBytes - space.offset_of(first)), 0xFF, kWordBytes);
  if (attempt.use != Use::read) write = {ticks.block_start, 0, 0, Mode::plain, 0};
  return false;
}

}  // namespace

const char* verb_of(Use use) {
  constexpr std::array kVerbs{" reads", " writes", " atomically updates"};
  return kVerbs.at(static_cast<std::size_t>(use));
}

std::string Attempt::describe() const { return verb_of(use) + (" " + describe_address(address)); }

[[gnu::noinline]] void note_access(const char* kind, const Attempt& attempt, const char* more) {
  note_fault({.kind = kind,
              .code = attempt.code,
              .in_shared_memory = is_in_shared_memory(attempt.address)},
             [&] {
               return std::string("has ") + kind + " at " + describe_turn(attempt.code) +
                      attempt.describe() + more;
             });
}

// Most of the time goes here. What it seldom calls is marked noinline.
[[gnu::flatten]] void check_device_access(const Attempt& attempt, std::size_t alignment) {
  if (!turn.in_kernel) return check_host_access(attempt);
  if (attempt.use != Use::read) settle_store();
  if (attempt.use == Use::write) {
    polls_since_a_store = 0;
  } else if (attempt.mode != Mode::plain) {
    poll(attempt.code);
  }
  share_turns();
  const std::size_t start = space.offset_of(attempt.address);
  if ((start & (alignment - 1)) != 0) refuse_misaligned(attempt.address, alignment, attempt.code);
  const Mode mode = mode_of(attempt);
  // One word will do, since a struct is copied with its padding.
  bool is_written = attempt.bytes == 0;
  for (std::size_t at = start, end = start + attempt.bytes; at < end; at = start_of_next_word(at)) {
    const std::size_t word = at / kWordBytes;
    const Access own(ticks.now, turn.thread, bytes_in_word(at, end), mode,
                     reinterpret_cast<std::uintptr_t>(attempt.code));
    const std::uint8_t flags = space.flags[word];
    if ((flags & own.bytes()) != own.bytes()) return note_out_of_bounds(attempt);
    is_written = holds_a_value(attempt, word, flags) || is_written;
    if (attempt.use != Use::read) space.flags[word] = flags | kWritten;
    check_for_races(attempt, own, word);
  }
  if (attempt.use != Use::write && !is_written) note_access(kUnwrittenRead, attempt);
  if (!unordered_work.ranges.empty()) check_against_other_streams(attempt);
  if (mode == Mode::plain) {
    if (attempt.use == Use::read) remember_plain_read(attempt);
  } else if (mode == Mode::atomic && attempt.use == Use::write) {
    send_signal(start / kWordBytes);
  } else if (attempt.use == Use::read && (space.flags[start / kWordBytes] & kHasMoreHistory) != 0) {
    observe(start / kWordBytes);
  }
}

void check_access_elsewhere(const Attempt& attempt) {
  share_turns();
  check_use_of_host_memory(attempt);
}

std::uint64_t start_atomic(const volatile void* address, std::size_t bytes, Scope scope,
                           bool is_cas) {
  if (is_cas) note_cas(address);
  const Mode mode = scope == Scope::block ? Mode::block_atomic : Mode::atomic;
  check_access({Use::atomic, mode, address, bytes, __builtin_return_address(0)}, bytes);
  std::uint64_t old_value = 0;
  std::memcpy(&old_value, const_cast<const void*>(address), bytes);
  return old_value;
}

void finish_atomic(volatile void* address, std::size_t bytes, std::uint64_t new_value) {
  // One that changes nothing, such as a try for a lock that is taken, signals nothing.
  if (std::memcmp(const_cast<void*>(address), &new_value, bytes) == 0) return;
  std::memcpy(const_cast<void*>(address), &new_value, bytes);
  polls_since_a_store = 0;
  if (turn.in_kernel && space.has(address)) send_signal(space.offset_of(address) / kWordBytes);
}

std::uint64_t observe_atomic(const volatile void* address, std::uint64_t old_value) noexcept {
  if (turn.in_kernel && space.has(address)) observe(space.offset_of(address) / kWordBytes);
  return old_value;
}

}  // namespace ctc::gpu::emulator
