#include "case/array.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/input_error.h"

namespace ctc {
namespace {
constexpr std::size_t kMaxElements = std::size_t{1} << 30U;
}

std::size_t checked_size(const std::vector<std::size_t>& shape) {
  // An empty axis does not excuse the others, since loops still run over them.
  std::size_t extent = 1;
  for (const std::size_t length : shape) {
    if (length > kMaxElements / extent) {
      throw InputError("", fmt::format("the shape {} is over the limit of {} elements",
                                       shape_text(shape), kMaxElements));
    }
    extent *= std::max<std::size_t>(length, 1);
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : extent;
}

std::string shape_text(const std::vector<std::size_t>& shape) {
  return fmt::format("[{}]", fmt::join(shape, ", "));
}

}  // namespace ctc
