#include "case/npy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <boost/locale/encoding_utf.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "base/input_error.h"
#include "base/platform.h"

namespace ctc {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::size_t kChunkBytes = 1U << 16U;  // Stays in the cache until it is converted.

struct Axis {
  std::size_t length;
  std::size_t stride = 1;  // In the row-major array that is being filled.
};

// The file's axes, starting with the one that varies fastest in it.
std::vector<Axis> axes_of(const NpyHeader& header, bool swap_first_two) {
  if (header.shape.empty()) return {Axis{1}};
  std::vector<Axis> axes(header.shape.size());
  for (std::size_t i = 0; i < axes.size(); ++i) axes[i].length = header.shape[i];
  if (swap_first_two) std::swap(axes[0], axes[1]);
  for (std::size_t i = axes.size(); i-- > 1;) axes[i - 1].stride = axes[i].stride * axes[i].length;
  if (swap_first_two) std::swap(axes[0], axes[1]);
  if (!header.fortran_order) std::ranges::reverse(axes);
  return axes;
}

// Moves `items`, which follow `first` others in the file, to their places in `array`.
template <class Item>
void place(const std::vector<Axis>& axes, std::size_t first, std::vector<Item>& items,
           std::vector<Item>& array) {
  const Axis& fastest = axes.front();
  for (std::size_t done = 0; done < items.size();) {
    std::size_t start = 0;
    for (std::size_t index = first + done; const Axis& axis : axes) {
      start += index % axis.length * axis.stride;
      index /= axis.length;
    }
    const std::size_t run =
        std::min(items.size() - done, fastest.length - (first + done) % fastest.length);
    for (std::size_t i = 0; i < run; ++i)
      array[start + i * fastest.stride] = std::move(items[done++]);
  }
}

std::uint64_t unsigned_item(std::string_view item) {
  std::uint64_t value = 0;
  std::memcpy(&value, item.data(), item.size());
  return value;
}

std::int64_t signed_item(std::string_view item) {
  const std::size_t spare_bits = 64 - 8 * item.size();
  return static_cast<std::int64_t>(unsigned_item(item) << spare_bits) >> spare_bits;
}

void decode_items(const NpyHeader& header, std::string_view items, std::span<double> values) {
  const std::size_t width = header.item_bytes;
  if (header.kind == 'f') {
    const auto has_width = [&](Dtype dtype) { return size_of(dtype) == width; };
    return decode(*std::ranges::find_if(kDtypes, has_width), std::as_bytes(std::span(items)),
                  values);
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::string_view item = items.substr(i * width, width);
    values[i] = header.kind == 'u' ? static_cast<double>(unsigned_item(item))
                                   : static_cast<double>(signed_item(item));
  }
}

std::string text_item(char kind, std::string_view item) {
  std::string text(item);
  if (kind == 'U') {
    std::u32string letters(item.size() / 4, 0);
    std::memcpy(letters.data(), item.data(), item.size());
    std::ranges::replace_if(
        letters, [](char32_t code) { return !boost::locale::utf::is_valid_codepoint(code); },
        U'\uFFFD');
    text = boost::locale::conv::utf_to_utf<char>(letters);
  }
  return text.erase(text.find_last_not_of('\0') + 1);
}

Json item_json(const NpyHeader& header, std::string_view item) {
  if (header.is_text()) return text_item(header.kind, item);
  if (header.kind == 'b') return item[0] != 0;
  if (header.kind == 'u') return unsigned_item(item);
  if (header.kind == 'i') return signed_item(item);
  double value = 0;
  decode_items(header, item, std::span(&value, 1));
  return number_json(value);
}

void decode_items(const NpyHeader& header, std::string_view items, std::span<Json> values) {
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = item_json(header, items.substr(i * header.item_bytes, header.item_bytes));
}

// The array's items in row-major order, read and converted a chunk at a time.
template <class Item>
std::vector<Item> read_items(const ByteStream& stream, const NpyHeader& header,
                             bool swap_first_two) {
  const std::size_t size = checked_size(header.shape);
  const std::size_t word = header.kind == 'U' ? 4 : header.item_bytes;
  const bool keeps_order = !swap_first_two && !header.fortran_order;
  std::vector<Item> array;
  reserve_large(array, size);
  if (!keeps_order) array.resize(size);
  std::string bytes;
  std::vector<Item> chunk;
  for (std::size_t done = 0; done < size; done += chunk.size()) {
    chunk.resize(std::min(size - done, kChunkBytes / header.item_bytes));
    bytes.resize(chunk.size() * header.item_bytes);
    if (const std::size_t count = stream.read(bytes); count < bytes.size())
      refuse_data_size(header, done * header.item_bytes + count);
    for (std::size_t at = 0; header.big_endian && at < bytes.size(); at += word)
      std::reverse(bytes.data() + at, bytes.data() + at + word);
    decode_items(header, bytes, std::span(chunk));
    if (keeps_order) {
      array.insert(array.end(), std::move_iterator(chunk.begin()), std::move_iterator(chunk.end()));
    } else {
      place(axes_of(header, swap_first_two), done, chunk, array);
    }
  }
  // Reaching the end is also what makes an archive check its sum.
  if (char more = 0; stream.read({&more, 1}) > 0) refuse_data_size(header, SIZE_MAX);
  return array;
}

// Moves from `items`.
Json nest(std::span<Json> items, std::span<const std::size_t> shape) {
  if (shape.empty()) return std::move(items[0]);
  Json list = Json::array();
  for (std::size_t i = 0; i < shape[0]; ++i) {
    const std::size_t step = items.size() / shape[0];
    list.push_back(nest(items.subspan(i * step, step), shape.subspan(1)));
  }
  return list;
}

}  // namespace

std::vector<double> read_npy_numbers(const ByteStream& stream, const NpyHeader& header,
                                     Layout layout) {
  if (header.is_text() || header.kind == 'b')
    throw InputError(
        "", fmt::format("it holds {}, not numbers", header.is_text() ? "text" : "true and false"));
  return read_items<double>(stream, header, layout == Layout::ntc && header.shape.size() == 3);
}

Json read_npy_json(const ByteStream& stream, const NpyHeader& header) {
  std::vector<Json> values = read_items<Json>(stream, header, /*swap_first_two=*/false);
  return nest(values, header.shape);
}

std::string npy_bytes(const Array& array, Dtype dtype) {
  std::string header = fmt::format("{{'descr': '<f{}', 'fortran_order': False, 'shape': ({},), }}",
                                   size_of(dtype), fmt::join(array.shape, ", "));
  constexpr std::size_t kPrefixBytes = kNpyMagic.size() + 4;
  header.append(63 - (kPrefixBytes + header.size()) % 64, ' ').append("\n");
  std::string bytes(kNpyMagic);
  bytes += {1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  bytes += header;
  const std::size_t start = bytes.size();
  bytes.resize(start + array.values.size() * size_of(dtype));
  encode(dtype, array.values, std::as_writable_bytes(std::span(bytes).subspan(start)));
  return bytes;
}

}  // namespace ctc
