#include "contract/outcome.h"

#include <bit>

namespace ctc {
namespace {
constexpr std::uint64_t kUnwrittenBits = 0x7FFD'B6B6'B6B6'B6B7;
}

double unwritten_value() { return std::bit_cast<double>(kUnwrittenBits); }

bool is_unwritten(double value) { return std::bit_cast<std::uint64_t>(value) == kUnwrittenBits; }

std::vector<std::int64_t> loss_shape(const Shape& shape, Reduction reduction, const Call& call) {
  if (call.unbatched || reduction != Reduction::none) return {};
  return {static_cast<std::int64_t>(shape.batch)};
}

std::vector<std::int64_t> input_shape(const Shape& shape, const Call& call) {
  const auto frames = static_cast<std::int64_t>(shape.frames);
  const auto classes = static_cast<std::int64_t>(shape.classes);
  if (call.unbatched) return {frames, classes};
  return {frames, static_cast<std::int64_t>(shape.batch), classes};
}

}  // namespace ctc
