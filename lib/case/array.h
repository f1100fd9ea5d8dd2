#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace ctc {

inline constexpr const char* kSaveArrayHelp =
    "save arrays with numpy.save or numpy.savez; from PyTorch, save x.detach().cpu().numpy()";

// Numbers in row-major order, as a file holds them.
struct Array {
  std::vector<std::size_t> shape;
  std::vector<double> values;
};

// The product of `shape`. Throws InputError past the limit, before anything is allocated.
[[nodiscard]] std::size_t checked_size(const std::vector<std::size_t>& shape);

// "[50, 1, 20]"
[[nodiscard]] std::string shape_text(const std::vector<std::size_t>& shape);

}  // namespace ctc
