#include "case/npy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

#include "base/input_error.h"
#include "base/text.h"

namespace ctc {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";

[[noreturn]] void fail(const std::string& message, const std::string& help = "") {
  throw InputError("", message, help);
}

struct Header {
  char kind = 'f';
  std::size_t item_bytes = 0;
  bool big_endian = false;
  bool fortran_order = false;
  std::vector<std::size_t> shape;
};

std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  std::memcpy(&value, bytes.data(), bytes.size());
  return value;
}

// What follows `key` in the header, which is a Python dictionary.
std::string_view text_after(std::string_view header, const char* key) {
  std::size_t at = header.find(key);
  if (at != std::string_view::npos) at = header.find(':', at);
  if (at != std::string_view::npos) at = header.find_first_not_of(' ', at + 1);
  if (at == std::string_view::npos) fail(fmt::format("the .npy header has no {}", key));
  return header.substr(at);
}

void parse_type(std::string_view text, Header& header) {
  const std::string_view type = text.substr(1, text.find_first_of("'\"", 1) - 1);
  if (type.ends_with('O')) {
    fail("it holds pickled Python objects, not numbers",
         "pad the rows, and save one numeric array");
  }
  const std::string_view code = type.substr(std::min<std::size_t>(1, type.size()));
  constexpr std::array kCodes{"f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"};
  if (std::ranges::find(kCodes, code) == kCodes.end()) {
    fail(fmt::format("the element type {} is not a float or an integer of up to 64 bits",
                     shortened(text.substr(0, text.find(',')), 40)),
         "save it as float32 or float64");
  }
  header.big_endian = type[0] == '>';
  header.kind = code[0];
  header.item_bytes = code[1] - '0';
}

std::vector<std::size_t> parse_shape(std::string_view text) {
  std::vector<std::size_t> shape;
  if (!text.starts_with('(')) fail("the .npy header's shape is not a tuple");
  text.remove_prefix(1);
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" ,L"), text.size()));
    if (text.starts_with(')')) return shape;
    const auto [end, error] =
        std::from_chars(text.data(), text.data() + text.size(), shape.emplace_back());
    if (error != std::errc()) fail("the .npy header's shape is not a tuple of sizes");
    text.remove_prefix(end - text.data());
  }
}

// Consumes the header from `bytes`.
Header take_header(std::string_view& bytes) {
  if (bytes.starts_with("PK")) {
    fail("it is a zip archive (.npz or .pt), not a .npy file", "save the array with numpy.save");
  }
  if (!bytes.starts_with(kMagic)) fail("it is not a .npy file", "save the array with numpy.save");
  const auto take = [&](std::size_t count) {
    if (bytes.size() < count) fail("the .npy file is cut off inside its header");
    const std::string_view taken = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return taken;
  };
  const auto version = static_cast<unsigned char>(take(kMagic.size() + 2)[kMagic.size()]);
  if (version < 1 || version > 3) fail(fmt::format(".npy version {} is not 1, 2 or 3", version));
  const std::string_view text = take(little_endian(take(version == 1 ? 2 : 4)));
  Header header;
  parse_type(text_after(text, "descr"), header);
  header.fortran_order = text_after(text, "fortran_order").starts_with("True");
  header.shape = parse_shape(text_after(text, "shape"));
  return header;
}

void decode_items(const Header& header, std::string_view data, std::span<double> values) {
  const std::size_t width = header.item_bytes;
  if (header.kind == 'f') {
    const auto has_width = [&](Dtype dtype) { return size_of(dtype) == width; };
    return decode(*std::ranges::find_if(kDtypes, has_width), std::as_bytes(std::span(data)),
                  values);
  }
  const std::size_t spare_bits = 64 - 8 * width;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::uint64_t bits = little_endian(data.substr(i * width, width));
    const std::int64_t sign_extended = static_cast<std::int64_t>(bits << spare_bits) >> spare_bits;
    values[i] = header.kind == 'u' ? static_cast<double>(bits) : static_cast<double>(sign_extended);
  }
}

std::vector<double> to_row_major(const Array& column_major) {
  std::vector<double> values(column_major.values.size());
  for (std::size_t from = 0; from < values.size(); ++from) {
    std::size_t rest = from;
    std::size_t to = 0;
    for (const std::size_t length : column_major.shape) {
      to = to * length + rest % length;
      rest /= length;
    }
    values[to] = column_major.values[from];
  }
  return values;
}

}  // namespace

Array parse_npy(std::string_view bytes) {
  const Header header = take_header(bytes);
  const std::size_t size = checked_size(header.shape);
  if (bytes.size() != size * header.item_bytes) {
    fail(fmt::format("the shape {} needs {} of data, but the file holds {}",
                     shape_text(header.shape), counted(size * header.item_bytes, "byte"),
                     bytes.size()),
         bytes.size() < size * header.item_bytes ? "the file may have been cut off"
                                                 : "save one array in each file");
  }
  std::string swapped;
  if (header.big_endian) {
    swapped = bytes;
    for (std::size_t at = 0; at < swapped.size(); at += header.item_bytes) {
      std::reverse(swapped.data() + at, swapped.data() + at + header.item_bytes);
    }
    bytes = swapped;
  }
  Array array{header.shape, std::vector<double>(size)};
  decode_items(header, bytes, array.values);
  if (header.fortran_order) array.values = to_row_major(array);
  return array;
}

std::string npy_bytes(const Array& array, Dtype dtype) {
  std::string header = fmt::format("{{'descr': '<f{}', 'fortran_order': False, 'shape': ({},), }}",
                                   size_of(dtype), fmt::join(array.shape, ", "));
  constexpr std::size_t kPrefixBytes = kMagic.size() + 4;
  header.append(63 - (kPrefixBytes + header.size()) % 64, ' ').append("\n");
  std::string bytes(kMagic);
  bytes += {1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  bytes += header;
  const std::size_t start = bytes.size();
  bytes.resize(start + array.values.size() * size_of(dtype));
  encode(dtype, array.values, std::as_writable_bytes(std::span(bytes).subspan(start)));
  return bytes;
}

}  // namespace ctc
