#pragma once

#include <cstddef>
#include <functional>

namespace ctc {

// Calls `work(index, thread)` for each index below `count`, on up to `threads` threads. The
// caller is thread 0. If a call throws, one such exception is thrown here once all have ended.
void in_parallel(std::size_t count, std::size_t threads,
                 const std::function<void(std::size_t, std::size_t)>& work);

}  // namespace ctc
