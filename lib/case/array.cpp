#include "case/array.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/limits.h"

namespace ctc {

std::size_t checked_size(const std::vector<std::size_t>& shape) {
  // An empty axis does not excuse the others, since loops still run over them.
  const std::size_t most = value_of(Limit::elements);
  std::size_t extent = 1;
  for (const std::size_t length : shape) {
    if (length > most / extent) refuse(Limit::elements, "the shape " + shape_text(shape));
    extent *= std::max<std::size_t>(length, 1);
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : extent;
}

std::string shape_text(const std::vector<std::size_t>& shape) {
  return fmt::format("[{}]", fmt::join(shape, ", "));
}

}  // namespace ctc
