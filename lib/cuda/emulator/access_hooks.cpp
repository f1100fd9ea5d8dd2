// The functions that include/cuda_emulator/hooks.h sends the compiler's calls to.

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>

#include "cuda/emulator/access_checks.h"

using ctc::gpu::emulator::check_access;
using ctc::gpu::emulator::Use;

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot have them.
#define CTC_HOOK(name, use, bytes, alignment)                                  \
  void ctc_emulator_##name(const void* address) {                              \
    check_access(use, address, bytes, alignment, __builtin_return_address(0)); \
  }
// The compiler calls the hook for 16 bytes also where they are only aligned to 8.
#define CTC_HOOKS(bytes)                                        \
  CTC_HOOK(read##bytes, Use::read, bytes, std::min(bytes, 8))   \
  CTC_HOOK(write##bytes, Use::write, bytes, std::min(bytes, 8)) \
  CTC_HOOK(loose_read##bytes, Use::read, bytes, 1)              \
  CTC_HOOK(loose_write##bytes, Use::write, bytes, 1)

#define CTC_HOST_ATOMICS(bits, T)                                                                 \
  T ctc_emulator_load##bits(T* at) { return std::atomic_ref(*at).load(); }                        \
  T ctc_emulator_exchange##bits(T* at, T given) { return std::atomic_ref(*at).exchange(given); }  \
  T ctc_emulator_add##bits(T* at, T given) { return std::atomic_ref(*at).fetch_add(given); }      \
  T ctc_emulator_subtract##bits(T* at, T given) { return std::atomic_ref(*at).fetch_sub(given); } \
  int ctc_emulator_swap_if##bits(T* at, T* expected, T given) {                                   \
    return std::atomic_ref(*at).compare_exchange_strong(*expected, given) ? 1 : 0;                \
  }
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {

CTC_HOOKS(1)
CTC_HOOKS(2)
CTC_HOOKS(4)
CTC_HOOKS(8)
CTC_HOOKS(16)
CTC_HOST_ATOMICS(8, std::uint8_t)
CTC_HOST_ATOMICS(32, std::uint32_t)
CTC_HOST_ATOMICS(64, std::uint64_t)

void ctc_emulator_read_range(const void* address, std::size_t bytes) {
  check_access(Use::read, address, bytes, 1, __builtin_return_address(0));
}

void ctc_emulator_write_range(const void* address, std::size_t bytes) {
  check_access(Use::write, address, bytes, 1, __builtin_return_address(0));
}

void* ctc_emulator_memmove(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return to;
  check_access(Use::read, from, bytes, 1, __builtin_return_address(0));
  check_access(Use::write, to, bytes, 1, __builtin_return_address(0));
  return std::memmove(to, from, bytes);
}

void* ctc_emulator_memset(void* to, int value, std::size_t bytes) {
  if (bytes == 0) return to;
  check_access(Use::write, to, bytes, 1, __builtin_return_address(0));
  return std::memset(to, value, bytes);
}

void* ctc_emulator_malloc(std::size_t bytes) {
  using namespace ctc::gpu::emulator;
  if (!turn.in_kernel) return std::malloc(bytes);
  note_lack("malloc in a kernel", __builtin_return_address(0));
  abandon_grid();
}

void ctc_emulator_nothing() {}
}
