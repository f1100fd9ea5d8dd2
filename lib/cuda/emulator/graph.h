#pragma once

#include <functional>
#include <optional>
#include <vector>

namespace ctc::gpu::emulator {

using Graph = std::vector<std::function<void()>>;

// While it is set, work is added to it, and not done.
inline std::optional<Graph> being_captured;

}  // namespace ctc::gpu::emulator
