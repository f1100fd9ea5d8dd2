#pragma once

#include <functional>
#include <span>
#include <vector>

#include "cuda/emulator/debug_info.h"
#include "cuda/emulator/include/cuda_emulator/runtime_api.h"
#include "cuda/emulator/memory.h"

// Work is done as soon as it is enqueued. This keeps track of which work CUDA would have ordered:
// by a stream, by an event, by the legacy default stream, or by a wait on the host.

namespace ctc::gpu::emulator {

// A launch, or the use of some bytes by a copy, a memset or other code that has no hooks.
struct Work {
  const char* name;  // A kernel's, or such as "cudaMemcpy".
  CodeAddress code;  // Null for the tester's own.
  Use use = Use::read;
  const void* address = nullptr;
  std::size_t bytes = 0;
  // Set once it has begun. The host's own accesses are on no stream.
  enum class On { host, callers_stream, default_stream, other_stream } on = On::host;
  std::uintptr_t stream = 0;
  std::uint32_t first_tick = 0;
  std::uint32_t last_tick = 0;
};

// What nothing orders before the present work. Each span is of one stream, and in its order.
struct UnorderedWork {
  Work present{};
  std::vector<std::span<const Work>> launches;
  std::vector<std::span<const Work>> ranges;

  // The launch that made an access; null if it is not among these.
  [[nodiscard]] const Work* launch_of(const Access& access) const;
};
inline UnorderedWork unordered_work;

// A stream that lasts, whatever becomes of its handle.
struct Queue;

// Does `work` now, or adds it to the graph that is being captured.
void enqueue(cudaStream_t stream, const char* name, CodeAddress code,
             std::function<void(Queue&)> work);
// These two are for the work that `enqueue` was given.
void run_launch(Queue& queue, const char* kernel, CodeAddress code,
                const std::function<void()>& run);
void use_range(Queue& queue, const Work& work);

// Code with no hooks, running as work on the stream, has read or written these bytes of device
// memory. `code` is an address on the way from the user's line, or null. It marks nothing written.
void note_access_on_stream(cudaStream_t stream, Use use, const void* address, std::size_t bytes,
                           CodeAddress code, const char* name = "an operator");
// The host's own code uses memory that the device may use too.
void note_access_on_host(Use use, const void* address, std::size_t bytes, CodeAddress code);

void wait_for_stream(cudaStream_t stream, CodeAddress code);
void wait_for_device();

// The non-blocking stream that the tester gives to the code under test.
[[nodiscard]] cudaStream_t callers_stream();

using Graph = std::vector<std::function<void()>>;
void begin_capture(cudaStream_t stream);
Graph end_capture();
[[nodiscard]] bool is_capturing();
void forbid_in_capture(const char* call, CodeAddress code);

}  // namespace ctc::gpu::emulator
