// __ldg reads through a cache that writes do not update, so it may miss those of its own launch.

#include "cuda/emulator/checks/checks.h"
#include "cuda/emulator/clock.h"

namespace ctc::gpu::emulator {
namespace {

bool is_written_in_this_launch(std::size_t word, unsigned bytes) {
  const auto hits = [&](const Access& write) {
    return write.tick() >= ticks.launch_start && (write.bytes() & bytes) != 0;
  };
  const WordHistory* history = space.histories.find(word);
  if (history != nullptr && hits(history->write)) return true;
  if ((space.flags[word] & kHasMoreHistory) == 0) return false;
  const MoreHistory& more = space.more_histories[word];
  return std::ranges::any_of(more.writes, hits) || std::ranges::any_of(more.atomics, hits);
}

}  // namespace

void check_read_only_load(const void* address, std::size_t bytes) {
  if (!turn.in_kernel || !space.has(address)) return;
  const std::size_t start = space.offset_of(address);
  for (std::size_t at = start; at < start + bytes; at = start_of_next_word(at)) {
    const std::uint8_t flags = space.flags[at / kWordBytes];
    const unsigned own = bytes_in_word(at, start + bytes) & flags;
    const bool in_shared = (flags & kShared) != 0;
    if (!in_shared && !is_written_in_this_launch(at / kWordBytes, own)) continue;
    return note_access("a bad __ldg",
                       {Use::read, Mode::plain, address, bytes, __builtin_return_address(0)},
                       in_shared ? ", which is not global memory"
                                 : ", which this launch has written, so the value may be stale");
  }
}

}  // namespace ctc::gpu::emulator
