#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace ctc::gpu::emulator {

// Checks a launch against the limits of every CUDA GPU, then runs it, or records it if a graph is
// being captured. Throws DeviceError.
void submit(const char* kernel, std::int64_t blocks, int threads, std::size_t argument_bytes,
            std::function<void()> thread);

}  // namespace ctc::gpu::emulator
