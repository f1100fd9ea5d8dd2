#pragma once

#include <cstring>

#include "entry_points.h"

// Barriers, shuffles, votes and atomics.

namespace ctc::gpu::emulator {

template <class To, class From>
To same_bits(const From& from) {
  To to{};
  __builtin_memcpy(static_cast<void*>(&to), &from,
                   sizeof to < sizeof from ? sizeof to : sizeof from);
  return to;
}

template <class Value>
Value value_of_lane(unsigned mask, Value own, unsigned source, int line) {
  static_assert(sizeof own <= sizeof(std::uint64_t), "a shuffle takes up to 8 bytes");
  return same_bits<Value>(shuffle(mask, same_bits<std::uint64_t>(own), source, line));
}

template <class Value, class Update>
Value atomically(Value* address, Update update) {
  Value old{};
  start_atomic(address, sizeof old, &old);
  const Value next = update(old);
  finish_atomic(address, sizeof next, &next);
  return old;
}

// Keeps an argument out of deduction, so that it converts as it would for CUDA's overloads.
template <class T>
struct Given {
  using Type = T;
};

}  // namespace ctc::gpu::emulator

#define CTC_LINE int line = __builtin_LINE()

inline void __syncthreads(CTC_LINE) { ctc::gpu::emulator::meet_block(false, line); }
inline int __syncthreads_count(int vote, CTC_LINE) {
  return static_cast<int>(ctc::gpu::emulator::meet_block(vote != 0, line).yes);
}
inline int __syncthreads_or(int vote, CTC_LINE) { return __syncthreads_count(vote, line) > 0; }
inline int __syncthreads_and(int vote, CTC_LINE) { return __syncthreads_count(!vote, line) == 0; }
inline void __syncwarp(unsigned mask = ~0U, CTC_LINE) { ctc::gpu::emulator::meet_warp(mask, line); }
inline void __threadfence() { ctc::gpu::emulator::fence(); }
inline void __threadfence_block() { ctc::gpu::emulator::fence(); }
inline void __threadfence_system() { ctc::gpu::emulator::fence(); }

inline unsigned __ballot_sync(unsigned mask, int vote, CTC_LINE) {
  return ctc::gpu::emulator::vote_in_warp(mask, vote != 0, line).yes;
}
inline int __any_sync(unsigned mask, int vote, CTC_LINE) {
  return __ballot_sync(mask, vote, line) != 0;
}
inline int __all_sync(unsigned mask, int vote, CTC_LINE) {
  return __ballot_sync(mask, !vote, line) == 0;
}
inline unsigned __ballot(int vote, CTC_LINE) {
  return __ballot_sync(ctc::gpu::emulator::kConverged, vote, line);
}
inline int __any(int vote, CTC_LINE) { return __ballot(vote, line) != 0; }
inline int __all(int vote, CTC_LINE) { return __ballot(!vote, line) == 0; }
inline unsigned __activemask(CTC_LINE) { return __ballot(1, line); }

// SOURCE is in terms of `own`, this lane's place in its segment, and `first`, where that starts.
#define CTC_SHUFFLE(name, Operand, SOURCE)                                                   \
  template <class Value>                                                                     \
  Value name##_sync(unsigned mask, Value value, Operand operand, int width = 32, CTC_LINE) { \
    const auto by = static_cast<unsigned>(operand);                                          \
    const auto lanes = static_cast<unsigned>(width);                                         \
    const unsigned own = ctc::gpu::emulator::lane() & (lanes - 1);                           \
    const unsigned first = ctc::gpu::emulator::lane() - own;                                 \
    return ctc::gpu::emulator::value_of_lane(mask, value, SOURCE, line);                     \
  }                                                                                          \
  template <class Value>                                                                     \
  Value name(Value value, Operand operand, int width = 32, CTC_LINE) {                       \
    return name##_sync(ctc::gpu::emulator::kConverged, value, operand, width, line);         \
  }

CTC_SHUFFLE(__shfl, int, first + (by & (lanes - 1)))
CTC_SHUFFLE(__shfl_up, unsigned, first + (own < by ? own : own - by))
CTC_SHUFFLE(__shfl_down, unsigned, first + (own + by < lanes ? own + by : own))
// A lane may read from an earlier segment, and not from a later one.
CTC_SHUFFLE(__shfl_xor, int,
            ((first + own) ^ by) < first + lanes ? (first + own) ^ by : first + own)

#define CTC_ATOMIC(name, NEXT)                                                                \
  template <class Value>                                                                      \
  Value name(Value* address, typename ctc::gpu::emulator::Given<Value>::Type given) {         \
    return ctc::gpu::emulator::atomically(                                                    \
        address, [=]([[maybe_unused]] Value old) -> Value { return NEXT; });                  \
  }                                                                                           \
  template <class Value>                                                                      \
  Value name##_block(Value* address, typename ctc::gpu::emulator::Given<Value>::Type given) { \
    return name(address, given);                                                              \
  }

CTC_ATOMIC(atomicAdd, old + given)
CTC_ATOMIC(atomicSub, old - given)
CTC_ATOMIC(atomicExch, given)
CTC_ATOMIC(atomicMin, given < old ? given : old)
CTC_ATOMIC(atomicMax, given > old ? given : old)
CTC_ATOMIC(atomicAnd, (old & given))
CTC_ATOMIC(atomicOr, old | given)
CTC_ATOMIC(atomicXor, old ^ given)
CTC_ATOMIC(atomicInc, old >= given ? 0 : old + 1)
CTC_ATOMIC(atomicDec, old == 0 || old > given ? given : old - 1)

template <class Value>
Value atomicCAS(Value* address, typename ctc::gpu::emulator::Given<Value>::Type expected,
                typename ctc::gpu::emulator::Given<Value>::Type given) {
  return ctc::gpu::emulator::atomically(address,
                                        [=](Value old) { return old == expected ? given : old; });
}

#undef CTC_LINE
#undef CTC_SHUFFLE
#undef CTC_ATOMIC
