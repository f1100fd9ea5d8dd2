#pragma once

namespace ctc::gpu::emulator {

// Which of the blocks, and of a block's threads that could run, goes next. A thread runs until it
// must wait. So in `forward` each gets as far ahead of the later ones as the kernel lets it.
enum class ThreadOrder { forward, reverse, shuffled };

// The shuffle starts afresh with each call of this, so that a run can be repeated.
void set_thread_order(ThreadOrder order);

}  // namespace ctc::gpu::emulator
