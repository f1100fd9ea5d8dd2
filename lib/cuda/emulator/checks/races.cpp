#include "cuda/emulator/checks/races.h"

#include <bit>

#include "cuda/emulator/checks/checks.h"
#include "cuda/emulator/fences.h"

namespace ctc::gpu::emulator {
namespace {

enum class Reach { warp, block, grid };

Reach reach_from(const Access& earlier) {
  if (earlier.tick() < ticks.block_start) return Reach::grid;
  return earlier.thread() / kWarpSize == turn.thread / kWarpSize ? Reach::warp : Reach::block;
}

// By PTX's memory model, two atomics do not race, and nor does a volatile load with one.
bool are_both_strong(const Access& own, Use use, const Access& earlier, Use earlier_use) {
  const Mode least = reach_from(earlier) == Reach::grid ? Mode::atomic : Mode::block_atomic;
  const auto is_poll = [](const Access& access, Use its_use) {
    return its_use == Use::read && access.mode() == Mode::is_volatile;
  };
  return (own.mode() >= least || is_poll(own, use)) &&
         (earlier.mode() >= least || is_poll(earlier, earlier_use));
}

// For two accesses that the clock alone does not order.
[[gnu::noinline]] void examine(const Conflict& conflict, Access own, std::size_t word) {
  const auto& [attempt, earlier, earlier_use] = conflict;
  const OutsideKernel outside;
  if (earlier.tick() < ticks.launch_start)
    return check_against_earlier_launch(attempt, earlier, earlier_use);
  if (are_both_strong(own, attempt.use, earlier, earlier_use)) return;
  const Sighting sighting = conflict.sighting();
  if (is_noted(sighting) || is_deferred(sighting) ||
      is_ordered_by_signals(earlier, space.offset_of(attempt.address) / kWordBytes))
    return;
  if (attempt.use == Use::read ? earlier.is_atomic() : own.is_atomic() && earlier_use == Use::read)
    return defer_read_beside_atomic(conflict);
  if (attempt.use == Use::read && knows_same_value(word, (space.flags[word] & kShared) != 0))
    return;
  if (attempt.use == Use::write && defer_store(conflict)) return;
  note_fault(sighting, [&] { return conflict.describe(); });
}

bool is_superseded(const Access& earlier, const Access& own, bool in_shared) {
  if (earlier.tick() < ticks.ordered_until) return true;
  if (earlier.tick() < ticks.launch_start)
    return in_shared || unordered_work.launch_of(earlier) == nullptr;
  if (!ticks.is_before(earlier, turn.thread, in_shared)) return false;
  return (earlier.bytes() & ~own.bytes()) == 0 ||
         (in_shared && earlier.tick() < ticks.last_barrier);
}

void add_to_pair(AccessPair& pair, const Access& own, bool in_shared) {
  if (is_superseded(pair[0], own, in_shared)) {
    pair[0] = own;
  } else if (pair[1].thread() / kWarpSize == pair[0].thread() / kWarpSize ||
             is_superseded(pair[1], own, in_shared)) {
    pair[1] = own;  // Best from another warp, which no __syncwarp can order.
  }
}

MoreHistory& more_history_of(std::size_t word) {
  MoreHistory& more = space.more_histories[word];
  if ((space.flags[word] & kHasMoreHistory) == 0) more = {};
  space.flags[word] |= kHasMoreHistory;
  return more;
}

void replace_write(Access& latest, const Access& own, std::size_t word, bool in_shared) {
  if (latest.bytes() != 0 && !is_superseded(latest, own, in_shared)) {
    Access& kept = more_history_of(word).writes[std::countr_zero(latest.bytes())];
    if (is_superseded(kept, latest, in_shared)) kept = latest;
  }
  latest = own;
}

}  // namespace

// Of all addresses with those low bits, it is the nearest.
CodeAddress Conflict::earlier_code() const {
  const auto here = reinterpret_cast<std::uintptr_t>(attempt.code);
  const std::uintptr_t ahead = (earlier.code() - here + kCodeRange / 2) % kCodeRange;
  return static_cast<const char*>(attempt.code) + ahead - kCodeRange / 2;
}

// One missing barrier makes races at many lines, so all those of a kernel have one origin.
Sighting Conflict::sighting() const {
  return {.kind = kRace,
          .code = attempt.code,
          .other = earlier_code(),
          .origin = running_grid().kernel->name,
          .rank = static_cast<int>(reach_from(earlier)),
          .in_shared_memory = is_in_shared_memory(attempt.address)};
}

std::string Conflict::describe_accesses() const {
  return "at " + describe_turn(attempt.code) + attempt.describe() + ", and " +
         describe_thread(earlier.thread(), ticks.block_of(earlier)) + verb_of(earlier_use) +
         " it at " + source_line(earlier_code()) + ", with no barrier between";
}

std::string Conflict::describe() const {
  constexpr std::array kReaches{"within one warp", "within one block", "across the grid"};
  return "has a race " + describe_accesses() + "; the race lies " +
         kReaches.at(static_cast<std::size_t>(reach_from(earlier)));
}

void check_for_races(const Attempt& attempt, Access own, std::size_t word) {
  const std::uint8_t flags = space.flags[word];
  const bool in_shared = (flags & kShared) != 0;
  const auto check = [&](const Access& earlier, Use use) {
    if ((earlier.bytes() & own.bytes()) != 0 && !ticks.is_before(earlier, turn.thread, in_shared))
      examine({attempt, earlier, use}, own, word);
  };
  WordHistory& history = space.histories[word];
  check(history.write, Use::write);
  if ((flags & kHasMoreHistory) != 0) {
    const MoreHistory& more = space.more_histories[word];
    for (const Access& write : more.writes) check(write, Use::write);
    for (const Access& atomic : more.atomics) {
      const bool are_peers = own.mode() == Mode::atomic && atomic.mode() == Mode::atomic;
      if (!are_peers) check(atomic, Use::atomic);
    }
  }
  if (attempt.use == Use::read) return add_to_pair(history.reads, own, in_shared);
  for (const Access& read : history.reads) check(read, Use::read);
  if (own.is_atomic()) return add_to_pair(more_history_of(word).atomics, own, in_shared);
  replace_write(history.write, own, word, in_shared);
}

}  // namespace ctc::gpu::emulator
