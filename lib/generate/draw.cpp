#include "generate/draw.h"

#include <algorithm>
#include <bit>

namespace ctc {

Gen<std::size_t> sizes(std::size_t low, std::size_t high) { return gen::inRange(low, high + 1); }

Gen<std::size_t> log_sizes(std::size_t low, std::size_t high) {
  return gen::mapcat(sizes(std::bit_width(low), std::bit_width(high)), [=](std::size_t width) {
    const std::size_t ceiling = std::size_t{1} << width;
    return sizes(std::max(low, ceiling / 2), std::min(high, ceiling - 1));
  });
}

Gen<std::size_t> edge_sizes(std::size_t low, std::size_t high) {
  // Blocks of warps and tiles come to multiples of a quarter of a power of two: 96, 320, 896.
  enum class Unit { power, half_power, quarter_power, decimal, one };
  static const auto units = gen::weightedElement<Unit>({{8, Unit::power},
                                                        {2, Unit::half_power},
                                                        {3, Unit::quarter_power},
                                                        {2, Unit::decimal},
                                                        {5, Unit::one}});
  const auto round = [=](std::size_t length, Unit unit, std::size_t beside) {
    if (unit == Unit::one) return length;
    const std::size_t decimal = length >= 1000 ? 500 : length >= 100 ? 100 : 10;
    const std::size_t step = std::max<std::size_t>(
        unit == Unit::decimal ? decimal : std::bit_floor(length) >> static_cast<unsigned>(unit), 1);
    const std::size_t edge = length / step * step + (unit == Unit::decimal ? 1 : beside);
    return std::clamp(edge, low + 1, high + 1) - 1;
  };
  return gen::apply(round, log_sizes(low, high), units, sizes(0, 2));
}

Gen<bool> chance(std::size_t percent) {
  return gen::weightedElement<bool>({{percent, true}, {100 - percent, false}});
}

}  // namespace ctc
