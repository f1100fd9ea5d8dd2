#pragma once

#include "cuda/emulator/access.h"
#include "cuda/emulator/clock.h"

// Races between the threads of a launch, and the two idioms that look like one.

namespace ctc::gpu::emulator {

inline constexpr std::uintptr_t kCodeRange = std::uintptr_t{1} << Access::kCodeBits;

// Two accesses to a byte that nothing orders.
struct Conflict {
  Attempt attempt;  // The running thread's.
  Access earlier;
  Use earlier_use;

  [[nodiscard]] CodeAddress earlier_code() const;
  [[nodiscard]] Sighting sighting() const;
  // "at ctc.cu:41, in walk: thread 1 of block 0 reads …, and thread 0 of block 0 writes it at …"
  [[nodiscard]] std::string describe_accesses() const;
  [[nodiscard]] std::string describe() const;
};

// races.cpp. It also adds the access to the word's history.
void check_for_races(const Attempt& attempt, Access own, std::size_t word);

// cas_loops.cpp. A loop around atomicCAS starts with a plain read, which races with other threads'
// atomics to no harm. So such a conflict is a race only if, by the end of the launch, no thread has
// followed a read at that line with an atomicCAS of the same word.
void remember_plain_read(const Attempt& attempt);
void note_cas(const volatile void* address);
[[nodiscard]] bool is_deferred(const Sighting& sighting);
void defer_read_beside_atomic(const Conflict& conflict);
void settle_reads_beside_atomics();

// same_values.cpp. Threads that store the same value get only a warning. A hook comes before its
// store, so the value is known when the thread next writes, or ends its turn.
[[nodiscard]] bool defer_store(const Conflict& conflict);  // False if it must be a race.
void settle_store();
// Whether the running thread is ordered after one of several stores of the word's value.
[[nodiscard]] bool knows_same_value(std::size_t word, bool in_shared);
void forget_same_values();

}  // namespace ctc::gpu::emulator
