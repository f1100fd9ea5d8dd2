#pragma once

#include "cuda/emulator/memory.h"

// What fences and atomics order within a launch. An access is ordered before another thread's if
//
//   1. a fence follows the access,
//   2. an atomic or a volatile store, the signal, follows that fence, and
//   3. the other thread has since observed the signal's word, by an atomic whose result it uses or
//      by a volatile load.
//
// Each step may pass through a barrier or a __syncwarp, and such chains may be joined. PTX's memory
// model also wants a fence after step 3, but the programming guide's own example has none.
// An atomic is also ordered before whoever has observed its word since.

namespace ctc::gpu::emulator {

void forget_fences();  // For a new launch.

// These are about the running thread. `word` is the first word of an access.
[[nodiscard]] bool has_fenced();
void send_signal(std::size_t word);
void observe(std::size_t word);
[[nodiscard]] bool is_ordered_by_signals(const Access& earlier, std::size_t word);

}  // namespace ctc::gpu::emulator
