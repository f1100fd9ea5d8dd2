#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <utility>
#include <vector>

namespace ctc {

// An array that a backend gave back. A large one stays where the backend put it, in its own type,
// and is widened a part at a time.
class ReturnedValues {
 public:
  // Fills the span with the values that start at the given index. Thread-safe.
  using Reader = std::function<void(std::size_t, std::span<double>)>;

  ReturnedValues() = default;
  explicit ReturnedValues(std::vector<double> values)
      : size_(values.size()), values_(std::move(values)) {}
  ReturnedValues(std::size_t size, Reader read) : size_(size), read_(std::move(read)) {}

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  // `count` values, starting at `first`. The result may point into `spare`.
  [[nodiscard]] std::span<const double> part(std::size_t first, std::size_t count,
                                             std::vector<double>& spare) const {
    if (!read_) return std::span(values_).subspan(first, count);
    spare.resize(count);
    read_(first, spare);
    return spare;
  }

 private:
  std::size_t size_ = 0;
  std::vector<double> values_;
  Reader read_;
};

}  // namespace ctc
