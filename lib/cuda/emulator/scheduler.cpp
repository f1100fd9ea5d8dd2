#include "cuda/emulator/scheduler.h"

#include <array>
#include <bit>
#include <cstring>
#include <deque>

#include "cuda/emulator/clock.h"
#include "cuda/emulator/fiber.h"

// threadIdx and blockIdx; blockDim and gridDim.
extern "C" {
uint3 ctc_emulator_place[2];
dim3 ctc_emulator_sizes[2];
}

namespace ctc::gpu::emulator {
namespace {

enum class Waits { no, for_block, for_warp, has_exited };

struct Thread {
  Fiber* fiber = nullptr;
  uint3 index{};
  Waits waits = Waits::has_exited;
  // Where it waits, and with what.
  CodeAddress code = nullptr;
  int line = 0;
  unsigned mask = 0;
  bool orders_memory = false;
  std::uint64_t value = 0;
  unsigned source_lane = 0;
  // What it gets.
  std::uint64_t received = 0;
  Votes votes{};
};

// A bit for each lane.
struct Warp {
  unsigned live = 0;
  unsigned waiting = 0;
};

uint3 index_in(const dim3& sizes, std::size_t number) {
  return {static_cast<unsigned>(number % sizes.x),
          static_cast<unsigned>(number / sizes.x % sizes.y),
          static_cast<unsigned>(number / sizes.x / sizes.y)};
}

std::string index_text(const dim3& sizes, std::size_t number) {
  const auto [x, y, z] = index_in(sizes, number);
  if (sizes.y == 1 && sizes.z == 1) return std::to_string(x);
  return "(" + std::to_string(x) + ", " + std::to_string(y) +
         (sizes.z == 1 ? "" : ", " + std::to_string(z)) + ")";
}

template <class Use>
void for_each_lane(unsigned lanes, Use use) {
  for (; lanes != 0; lanes &= lanes - 1) use(static_cast<unsigned>(std::countr_zero(lanes)));
}

class Scheduler {
 public:
  void run(const Grid& grid) {
    grid_ = &grid;
    ctc_emulator_sizes[0] = grid.threads;
    ctc_emulator_sizes[1] = grid.blocks;
    count_ = grid.threads.x * grid.threads.y * grid.threads.z;
    for (unsigned i = 0; i < count_; ++i) {
      if (threads_[i].fiber == nullptr) threads_[i].fiber = new Fiber(run_thread);
      threads_[i].index = index_in(grid.threads, i);
    }
    ticks.start_launch();
    const std::size_t blocks = std::size_t{grid.blocks.x} * grid.blocks.y * grid.blocks.z;
    for (block_ = 0; block_ < blocks && !is_halted(); ++block_) run_block();
    for (unsigned i = 0; i < count_; ++i) {
      if (std::exchange(threads_[i].waits, Waits::has_exited) != Waits::has_exited)
        threads_[i].fiber->restart();
    }
    ready_.clear();
  }

  [[nodiscard]] const Grid& grid() const { return *grid_; }
  [[nodiscard]] std::size_t block() const { return block_; }
  [[nodiscard]] Thread& own() { return threads_[turn.thread]; }

  void wait_for_block(bool vote, int line, CodeAddress code) {
    Thread& thread = own();
    thread.waits = Waits::for_block;
    thread.code = code;
    thread.line = line;
    thread.value = vote ? 1 : 0;
    thread.fiber->suspend();
  }

  // Its mask, value and source are set.
  void wait_for_warp(int line, CodeAddress code) {
    Thread& thread = own();
    if (thread.mask != kConverged && (thread.mask >> lane() & 1U) == 0) {
      note_fault("a bad mask", code, nullptr, [&] {
        return "has a bad mask at " + describe_turn(code) + " is not among the lanes that it names";
      });
      abandon_grid();
    }
    thread.waits = Waits::for_warp;
    thread.code = code;
    thread.line = line;
    warps_[turn.thread / kWarpSize].waiting |= 1U << lane();
    if (thread.mask != kConverged) release_if_complete(turn.thread / kWarpSize, thread.mask);
    thread.fiber->suspend();
  }

  void let_others_run() {
    if (ready_.empty()) return;
    ready_.push_back(turn.thread);
    own().fiber->suspend();
  }

 private:
  static void run_thread();

  void run_block() {
    ctc_emulator_place[1] = index_in(grid_->blocks, block_);
    ticks.start_block();
    for (unsigned first = 0; first < count_; first += kWarpSize)
      warps_[first / kWarpSize] = {~0U >> (kWarpSize - std::min(kWarpSize, count_ - first)), 0};
    for (unsigned i = 0; i < count_; ++i) wake(i);
    live_ = count_;
    while (live_ > 0 && !is_halted()) {
      if (ticks.is_spent()) return note_lack("the room to follow so long a launch");
      if (ready_.empty() && !release_converged_lanes()) release_barrier();
      while (!ready_.empty() && !is_halted()) take_turn();
    }
  }

  void take_turn() {
    const Thread& thread = threads_[ready_.front()];
    turn = {true, ready_.front(), thread.fiber->stack_bottom(), thread.fiber->stack_bytes()};
    ready_.pop_front();
    ctc_emulator_place[0] = thread.index;
    thread.fiber->resume();
    turn.in_kernel = false;
  }

  void wake(unsigned thread) {
    threads_[thread].waits = Waits::no;
    ready_.push_back(thread);
  }

  // Nobody waits for a thread that has returned.
  void exit_thread() {
    own().waits = Waits::has_exited;
    --live_;
    const unsigned warp = turn.thread / kWarpSize;
    warps_[warp].live &= ~(1U << lane());
    for_each_lane(warps_[warp].waiting, [&](unsigned other) {
      const Thread& thread = threads_[warp * kWarpSize + other];
      if (thread.waits == Waits::for_warp && thread.mask != kConverged)
        release_if_complete(warp, thread.mask);
    });
  }

  void release_if_complete(unsigned warp, unsigned mask) {
    const unsigned lanes = mask & warps_[warp].live;
    if ((lanes & ~warps_[warp].waiting) != 0) return;
    bool agree = true;
    for_each_lane(
        lanes, [&](unsigned i) { agree = agree && threads_[warp * kWarpSize + i].mask == mask; });
    if (agree) release_lanes(warp, lanes);
  }

  void release_lanes(unsigned warp, unsigned lanes) {
    Thread* const first = &threads_[warp * kWarpSize];
    Votes votes{0, lanes};
    for_each_lane(lanes, [&](unsigned i) { votes.yes |= first[i].value != 0 ? 1U << i : 0; });
    if (first[std::countr_zero(lanes)].orders_memory) ticks.join_lanes(warp * kWarpSize, lanes);
    warps_[warp].waiting &= ~lanes;
    for_each_lane(lanes, [&](unsigned i) {
      // What comes from an absent lane is undefined. Many kernels drop it, so it is only made NaN.
      const unsigned source = first[i].source_lane % kWarpSize;
      first[i].received = (lanes >> source & 1U) != 0 ? first[source].value : ~std::uint64_t{0};
      first[i].votes = votes;
      wake(warp * kWarpSize + i);
    });
  }

  // Those at the earliest line go first, since the others may be waiting for them to catch up.
  bool release_converged_lanes() {
    for (unsigned warp = 0; warp * kWarpSize < count_; ++warp) {
      int line = INT32_MAX;
      unsigned lanes = 0;
      for_each_lane(warps_[warp].waiting, [&](unsigned i) {
        const Thread& thread = threads_[warp * kWarpSize + i];
        if (thread.mask != kConverged || thread.line > line) return;
        lanes = (std::exchange(line, thread.line) == thread.line ? lanes : 0) | 1U << i;
      });
      if (lanes != 0) release_lanes(warp, lanes);
    }
    return !ready_.empty();
  }

  // No thread can run, so all that live must be at one barrier.
  void release_barrier() {
    Votes votes{0, live_};
    unsigned first = count_;
    for (unsigned i = 0; i < count_; ++i) {
      if (threads_[i].waits == Waits::has_exited) continue;
      first = std::min(first, i);
      if (threads_[i].waits != threads_[first].waits || threads_[i].line != threads_[first].line ||
          (threads_[i].waits == Waits::for_warp && threads_[i].mask != threads_[first].mask))
        return note_divergence(first, i);
      votes.yes += static_cast<unsigned>(threads_[i].value);
    }
    ticks.pass_barrier();
    for (unsigned i = first; i < count_; ++i) {
      threads_[i].votes = votes;
      if (threads_[i].waits != Waits::has_exited) wake(i);
    }
  }

  void note_divergence(unsigned one, unsigned other) {
    const CodeAddress code = threads_[one].code;
    const CodeAddress other_code = threads_[other].code;
    turn.thread = one;
    note_fault("a divergent barrier", code, other_code, [&] {
      return "has a barrier that only some threads reach at " + describe_turn(code) +
             " waits there, while " + describe_thread(other, block_) + " waits at " +
             source_line(other_code);
    });
    halt_device();
  }

  const Grid* grid_ = nullptr;
  std::size_t block_ = 0;
  unsigned count_ = 0;
  unsigned live_ = 0;
  std::array<Thread, kMostThreads> threads_;
  std::array<Warp, kMostThreads / kWarpSize> warps_;
  std::deque<unsigned> ready_;
};
Scheduler scheduler;

// Not on AddressSanitizer's own stack, since a kernel may only use its fiber's.
[[gnu::no_sanitize_address]] void Scheduler::run_thread() {
  const Grid& grid = scheduler.grid();
  alignas(64) std::byte parameters[kMostParameterBytes];
  std::memcpy(parameters, grid.parameters.data(), grid.parameters.size());
  grid.run(parameters);
  scheduler.exit_thread();
}

Thread& meet_lanes(unsigned mask, std::uint64_t value, unsigned source_lane, bool orders_memory,
                   int line, CodeAddress code) {
  Thread& thread = scheduler.own();
  thread.mask = mask;
  thread.value = value;
  thread.source_lane = source_lane;
  thread.orders_memory = orders_memory;
  scheduler.wait_for_warp(line, code);
  return thread;
}

}  // namespace

void run_grid(const Grid& grid) { scheduler.run(grid); }

std::string describe_thread(unsigned thread, std::size_t block) {
  const Grid& grid = scheduler.grid();
  return "thread " + index_text(grid.threads, thread) + " of block " +
         index_text(grid.blocks, block);
}

std::string describe_turn(CodeAddress code) {
  return source_line(code) + ", in " + scheduler.grid().kernel + ": " +
         describe_thread(turn.thread, scheduler.block());
}

void yield() { scheduler.let_others_run(); }

void abandon_grid() {
  halt_device();
  while (true) scheduler.own().fiber->suspend();
}

void lacks(const char* construct) {
  note_lack(construct, __builtin_return_address(0));
  if (turn.in_kernel) abandon_grid();
}

unsigned lane() { return turn.thread % kWarpSize; }

Votes meet_block(bool vote, int line) {
  scheduler.wait_for_block(vote, line, __builtin_return_address(0));
  return scheduler.own().votes;
}

Votes vote_in_warp(unsigned mask, bool vote, int line) {
  return meet_lanes(mask, vote ? 1 : 0, 0, false, line, __builtin_return_address(0)).votes;
}

std::uint64_t shuffle(unsigned mask, std::uint64_t value, unsigned source_lane, int line) {
  return meet_lanes(mask, value, source_lane, false, line, __builtin_return_address(0)).received;
}

void meet_warp(unsigned mask, int line) {
  meet_lanes(mask, 0, 0, true, line, __builtin_return_address(0));
}

}  // namespace ctc::gpu::emulator
