#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace ctc {

// Bytes that are read once, in order, so that a large file need never be in memory whole.
// Functions throw an InputError that has no place.
struct ByteStream {
  // Fills the start of its argument, and returns how much. 0 means the end.
  std::function<std::size_t(std::span<char>)> read_some;
  std::optional<std::size_t> size;  // A pipe has none.

  // Fills `target`, unless the stream ends first. Returns how much it filled.
  [[nodiscard]] std::size_t read(std::span<char> target) const;
  [[nodiscard]] std::string read_all() const;
};

// The path that stands for standard input.
inline constexpr const char* kStandardInput = "-";

// `path`, as an error should name it.
[[nodiscard]] std::string place_of(const std::filesystem::path& path);

// Refuses a file that is over the limit on size.
[[nodiscard]] ByteStream open_stream(const std::filesystem::path& path);

// `bytes` must outlive it.
[[nodiscard]] ByteStream memory_stream(std::string_view bytes);

}  // namespace ctc
