#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "base/byte_stream.h"

namespace ctc {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct NpyHeader {
  char kind = 'f';  // NumPy's letter: f, i or u for numbers, b for flags, U or S for text.
  std::size_t item_bytes = 0;
  bool big_endian = false;
  bool fortran_order = false;
  std::vector<std::size_t> shape;

  [[nodiscard]] bool is_text() const { return kind == 'U' || kind == 'S'; }
};

// Reads a header of version 1, 2 or 3. Throws InputError for a type that no field takes, a shape
// over the limit, or a stream whose size, if it has one, is not what the header says.
[[nodiscard]] NpyHeader read_npy_header(const ByteStream& stream);

// Throws InputError, for a file with `held` bytes after its header where it should have others.
[[noreturn]] void refuse_data_size(const NpyHeader& header, std::size_t held);

}  // namespace ctc
