#include "cuda/emulator/warp_operations.h"

#include "cuda/emulator/checks/checks.h"

namespace ctc::gpu::emulator {
namespace {

using Operands = std::array<LaneOperands, kWarpSize>;

unsigned lanes_with(std::uint64_t value, unsigned lanes, const Operands& operands) {
  unsigned same = 0;
  for_each_lane(lanes, [&](unsigned i) { same |= operands[i].value == value ? 1U << i : 0; });
  return same;
}

// For the operations that give every lane the same.
std::uint64_t common_result(WarpOperation operation, unsigned lanes, const Operands& operands) {
  const auto first = static_cast<std::int64_t>(operands[std::countr_zero(lanes)].value);
  const auto reduced = [&](auto combine) {
    std::int64_t result = first;
    for_each_lane(lanes & (lanes - 1), [&](unsigned i) {
      result = combine(result, static_cast<std::int64_t>(operands[i].value));
    });
    return static_cast<std::uint64_t>(result);
  };
  using enum WarpOperation;
  switch (operation) {
    case ballot: return lanes_with(1, lanes, operands);
    case uni: return lanes_with(first, lanes, operands) == lanes ? 1 : 0;
    case match_all: return lanes_with(first, lanes, operands) == lanes ? lanes : 0;
    case reduce_add: return reduced(std::plus());
    case reduce_min: return reduced(std::ranges::min);
    case reduce_max: return reduced(std::ranges::max);
    case all:
    case reduce_and: return reduced(std::bit_and());
    case any:
    case reduce_or: return reduced(std::bit_or());
    default: return reduced(std::bit_xor());
  }
}

}  // namespace

void operate(WarpOperation operation, unsigned first_thread, unsigned lanes, Operands& operands) {
  if (operation == WarpOperation::sync) return ticks.join_lanes(first_thread, lanes);
  const bool is_shuffle = operation <= WarpOperation::shfl_xor;
  const bool is_common = !is_shuffle && operation != WarpOperation::match_any;
  const std::uint64_t common = is_common ? common_result(operation, lanes, operands) : 0;
  for_each_lane(lanes, [&](unsigned i) {
    LaneOperands& own = operands[i];
    if (!is_shuffle) {
      own.result = is_common ? common : lanes_with(own.value, lanes, operands);
    } else if ((lanes >> own.source_lane & 1U) != 0) {
      own.result = operands[own.source_lane].value;
    } else {
      own.result = value_of_absent_lane(first_thread + i, own.source_lane, own.bytes, own.code);
    }
  });
}

}  // namespace ctc::gpu::emulator
