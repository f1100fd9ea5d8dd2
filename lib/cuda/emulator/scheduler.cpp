#include "cuda/emulator/scheduler.h"

#include <array>
#include <bit>
#include <cstring>
#include <deque>

#include "cuda/emulator/checks/races.h"
#include "cuda/emulator/clock.h"
#include "cuda/emulator/fiber.h"
#include "cuda/emulator/warp_operations.h"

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
  bool vote = false;
  std::uint64_t mask = 0;
  WarpOperation operation = WarpOperation::sync;
};

// A bit for each lane.
struct Warp {
  unsigned live = 0;
  unsigned waiting = 0;
  std::array<LaneOperands, kWarpSize> operands;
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

class Scheduler {
 public:
  void run(const Grid& grid) {
    grid_ = &grid;
    ctc_emulator_sizes[0] = grid.threads;
    ctc_emulator_sizes[1] = grid.blocks;
    count_ = grid.threads.x * grid.threads.y * grid.threads.z;
    for (unsigned i = 0; i < count_; ++i) {
      if (threads_[i].fiber == nullptr && !make_fiber(threads_[i])) return;
      threads_[i].index = index_in(grid.threads, i);
    }
    blocks_ = std::size_t{grid.blocks.x} * grid.blocks.y * grid.blocks.z;
    for (block_ = 0; block_ < blocks_ && !is_halted(); ++block_) run_block();
    for (unsigned i = 0; i < count_; ++i) {
      if (std::exchange(threads_[i].waits, Waits::has_exited) != Waits::has_exited)
        threads_[i].fiber->restart();
    }
    ready_.clear();
  }

  [[nodiscard]] const Grid& grid() const { return *grid_; }
  [[nodiscard]] std::size_t block() const { return block_; }
  [[nodiscard]] std::size_t blocks() const { return blocks_; }
  [[nodiscard]] std::size_t number_of(std::size_t block) const {
    return runs_in_reverse ? blocks_ - 1 - block : block;
  }
  [[nodiscard]] Thread& own() { return threads_[turn.thread]; }

  Votes wait_for_block(bool vote, int line, CodeAddress code) {
    Thread& thread = own();
    thread.waits = Waits::for_block;
    thread.code = code;
    thread.line = line;
    thread.vote = vote;
    thread.fiber->suspend();
    return votes_;
  }

  std::uint64_t wait_for_warp(WarpOperation operation, std::uint64_t mask, int line,
                              const LaneOperands& operands) {
    Thread& thread = own();
    if (mask != kConverged && (mask >> lane() & 1U) == 0) {
      note_fault(kBadMask, operands.code, nullptr, [&] {
        return "has a bad mask at " + describe_turn(operands.code) +
               " is not among the lanes that it names";
      });
      abandon_grid();
    }
    thread.waits = Waits::for_warp;
    thread.code = operands.code;
    thread.line = line;
    thread.mask = mask;
    thread.operation = operation;
    Warp& warp = warps_[turn.thread / kWarpSize];
    LaneOperands& own_operands = warp.operands[lane()] = operands;
    warp.waiting |= 1U << lane();
    if (mask != kConverged) release_if_complete(turn.thread / kWarpSize, thread);
    thread.fiber->suspend();
    return own_operands.result;
  }

  void let_others_run() {
    if (ready_.empty()) return;
    ready_.push_back(turn.thread);
    own().fiber->suspend();
  }

 private:
  static void run_thread();

  static bool make_fiber(Thread& thread) {
    try {
      thread.fiber = new Fiber(run_thread);
    } catch (const std::bad_alloc&) {
      note_lack("memory for its threads' stacks, which this machine limits");
    }
    return thread.fiber != nullptr;
  }

  void run_block() {
    ctc_emulator_place[1] = index_in(grid_->blocks, number_of(block_));
    ticks.start_block();
    for (unsigned first = 0; first < count_; first += kWarpSize) {
      warps_[first / kWarpSize].live = ~0U >> (kWarpSize - std::min(kWarpSize, count_ - first));
      warps_[first / kWarpSize].waiting = 0;
    }
    for (unsigned i = 0; i < count_; ++i) wake(i);
    live_ = count_;
    while (live_ > 0 && !is_halted()) {
      if (ready_.empty() && !release_converged_lanes()) release_barrier();
      while (!ready_.empty() && !is_halted()) take_turn();
    }
  }

  void take_turn() {
    if (ticks.is_spent()) return note_lack("the room to follow so long a launch");
    const Thread& thread = threads_[ready_.front()];
    turn = {true, ready_.front(), thread.fiber->stack_bottom(), thread.fiber->stack_bytes()};
    ready_.pop_front();
    ctc_emulator_place[0] = thread.index;
    thread.fiber->resume();
    turn.in_kernel = false;
    settle_store();
  }

  void wake(unsigned thread) {
    threads_[thread].waits = Waits::no;
    // In reverse, a thread that is woken goes ahead of those that were woken before it.
    runs_in_reverse ? ready_.push_front(thread) : ready_.push_back(thread);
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
        release_if_complete(warp, thread);
    });
  }

  // Lanes meet only if they have the same mask and the same operation, though on any lines.
  static bool can_meet(const Thread& one, const Thread& other) {
    return one.mask == other.mask && one.operation == other.operation;
  }

  void release_if_complete(unsigned warp, const Thread& waiting) {
    const unsigned lanes = static_cast<unsigned>(waiting.mask) & warps_[warp].live;
    if ((lanes & ~warps_[warp].waiting) != 0) return;
    bool agree = true;
    for_each_lane(lanes, [&](unsigned i) {
      agree = agree && can_meet(threads_[warp * kWarpSize + i], waiting);
    });
    if (agree) release_lanes(warp, lanes);
  }

  void release_lanes(unsigned warp, unsigned lanes) {
    const OutsideKernel outside;
    const WarpOperation operation = threads_[warp * kWarpSize + std::countr_zero(lanes)].operation;
    operate(operation, warp * kWarpSize, lanes, warps_[warp].operands);
    warps_[warp].waiting &= ~lanes;
    for_each_lane(lanes, [&](unsigned i) { wake(warp * kWarpSize + i); });
  }

  // Those at the earliest line go first, since the others may be waiting for them to catch up.
  bool release_converged_lanes() {
    for (unsigned warp = 0; warp * kWarpSize < count_; ++warp) {
      std::pair earliest{INT32_MAX, WarpOperation::sync};
      unsigned lanes = 0;
      for_each_lane(warps_[warp].waiting, [&](unsigned i) {
        const Thread& thread = threads_[warp * kWarpSize + i];
        const std::pair place{thread.line, thread.operation};
        if (thread.mask != kConverged || place > earliest) return;
        lanes = (std::exchange(earliest, place) == place ? lanes : 0) | 1U << i;
      });
      if (lanes != 0) release_lanes(warp, lanes);
    }
    return !ready_.empty();
  }

  // No thread can run, so all that live must be at one barrier.
  void release_barrier() {
    votes_ = {0, live_};
    unsigned first = count_;
    for (unsigned i = 0; i < count_; ++i) {
      if (threads_[i].waits == Waits::has_exited) continue;
      if (threads_[i].waits == Waits::for_warp) return note_divergence(i, awaited_by(i));
      first = std::min(first, i);
      if (threads_[i].line != threads_[first].line) return note_divergence(first, i);
      votes_.yes += threads_[i].vote ? 1 : 0;
    }
    ticks.pass_barrier();
    for (unsigned i = first; i < count_; ++i) {
      if (threads_[i].waits != Waits::has_exited) wake(i);
    }
  }

  // A lane of its mask that waits for something else.
  [[nodiscard]] unsigned awaited_by(unsigned waiting) const {
    const unsigned warp = waiting / kWarpSize;
    unsigned awaited = kMostThreads;
    const auto named = static_cast<unsigned>(threads_[waiting].mask);
    for_each_lane(named & warps_[warp].live, [&](unsigned i) {
      const Thread& other = threads_[warp * kWarpSize + i];
      if (other.waits != Waits::for_warp || !can_meet(other, threads_[waiting]))
        awaited = std::min(awaited, warp * kWarpSize + i);
    });
    return awaited;
  }

  void note_divergence(unsigned one, unsigned other) {
    const Thread& own = threads_[one];
    const Thread& awaited = threads_[other];
    turn.thread = one;
    note_fault(kDivergentBarrier, own.code, awaited.code, [&] {
      const bool in_warp = own.waits == Waits::for_warp;
      const bool both_in_warp = in_warp && awaited.waits == Waits::for_warp;
      return std::string(in_warp ? "has a warp operation that only some of its lanes"
                                 : "has a barrier that only some threads") +
             " reach at " + describe_turn(own.code) + " waits there, while " +
             describe_thread(other, block_) + " waits at " + source_line(awaited.code) +
             (!both_in_warp              ? ""
              : own.mask != awaited.mask ? ", with another mask"
                                         : ", in another operation");
    });
    halt_device();
  }

  const Grid* grid_ = nullptr;
  std::size_t blocks_ = 0;
  std::size_t block_ = 0;  // How many have run.
  Votes votes_{};          // At the latest barrier.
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
  void* const parameters = __builtin_alloca_with_align(grid.parameters.size(), 512);
  std::memcpy(parameters, grid.parameters.data(), grid.parameters.size());
  grid.run(parameters);
  scheduler.exit_thread();
}

}  // namespace

void run_grid(const Grid& grid) { scheduler.run(grid); }
const Grid& running_grid() { return scheduler.grid(); }
bool has_later_blocks() { return scheduler.block() + 1 < scheduler.blocks(); }

std::string describe_thread(unsigned thread, std::size_t block) {
  const Grid& grid = scheduler.grid();
  return "thread " + index_text(grid.threads, thread) + " of block " +
         index_text(grid.blocks, scheduler.number_of(block));
}

std::string describe_turn(CodeAddress code) {
  return source_line(code) + ", in " + scheduler.grid().kernel->name + ": " +
         describe_thread(turn.thread, scheduler.block());
}

[[gnu::noinline]] void yield() { scheduler.let_others_run(); }

[[gnu::noinline]] void abandon_grid() {
  halt_device();
  while (true) scheduler.own().fiber->suspend();
}

void lacks(const char* construct) {
  note_lack(construct, __builtin_return_address(0));
  if (turn.in_kernel) abandon_grid();
}

bool is_on_device() { return turn.in_kernel; }

long long read_clock() {
  static long long cycles = 0;
  return cycles += 100;
}

unsigned lane() { return turn.thread % kWarpSize; }

Votes meet_block(bool vote, int line) {
  return scheduler.wait_for_block(vote, line, __builtin_return_address(0));
}

std::uint64_t meet_warp(WarpOperation operation, std::uint64_t mask, std::uint64_t value, int line,
                        unsigned source_lane, unsigned bytes) {
  return scheduler.wait_for_warp(
      operation, mask, line, {value, source_lane % kWarpSize, bytes, __builtin_return_address(0)});
}

}  // namespace ctc::gpu::emulator
