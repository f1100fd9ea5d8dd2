#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime_api.h"

// What rewritten CUDA code calls in the emulator. See rewriter.h for how it is rewritten.

namespace ctc::gpu::emulator {

// Calling a kernel only notes it, with a copy of its parameters. `launch` then runs it.
void note_kernel(const char* name, void (*run)(void*), const void* parameters, std::size_t bytes);
void launch(dim3 grid, dim3 block, std::size_t shared_bytes = 0, cudaStream_t stream = nullptr);

template <class Body>
void kernel(const char* name, const Body& body) {
  note_kernel(
      name, [](void* own) { (*static_cast<Body*>(own))(); }, &body, sizeof body);
}

// Blocks run one at a time, so each variable keeps one address.
void* static_shared(const char* name, std::size_t bytes);
void* dynamic_shared();

// Ends the call as one that cannot be emulated.
void lacks(const char* construct);

// What the threads of a block brought to a barrier, or the lanes of a warp to a vote.
struct Votes {
  unsigned yes;
  unsigned all;
};
Votes meet_block(bool vote, int line);  // Counts.

// For the intrinsics that name no lanes: those that are at the same line.
inline constexpr unsigned kConverged = 0;
Votes vote_in_warp(unsigned mask, bool vote, int line);  // Bits.
std::uint64_t shuffle(unsigned mask, std::uint64_t value, unsigned source_lane, int line);
void meet_warp(unsigned mask, int line);
unsigned lane();

// Checks an atomic access. No other thread runs between this and `finish_atomic`.
void start_atomic(const volatile void* address, std::size_t bytes, void* old_value);
void finish_atomic(volatile void* address, std::size_t bytes, const void* new_value);
void fence();

}  // namespace ctc::gpu::emulator
