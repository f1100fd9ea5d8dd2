#include "base/byte_stream.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <memory>
#include <system_error>

#include "base/descriptor.h"
#include "base/input_error.h"
#include "base/limits.h"

namespace ctc {
namespace {

[[noreturn]] void fail_to_read() {
  throw InputError("", "cannot read: " + std::generic_category().message(errno));
}

void check_file_size(std::size_t bytes) {
  if (bytes > value_of(Limit::file_bytes)) refuse(Limit::file_bytes, "the file");
}

}  // namespace

std::size_t ByteStream::read(std::span<char> target) const {
  std::size_t filled = 0;
  while (filled < target.size()) {
    const std::size_t count = read_some(target.subspan(filled));
    if (count == 0) break;
    filled += count;
  }
  return filled;
}

std::string ByteStream::read_all() const {
  std::string contents;
  const auto make_room = [&](std::size_t bytes) {
    check_memory(static_cast<double>(contents.size() + bytes), "reading the file");
    contents.reserve(bytes);
  };
  make_room(size.value_or(0));
  std::array<char, 1U << 16U> chunk;
  while (const std::size_t count = read_some(chunk)) {
    if (contents.size() + count > contents.capacity()) make_room(2 * (contents.size() + count));
    contents.append(chunk.data(), count);
  }
  return contents;
}

std::string place_of(const std::filesystem::path& path) {
  return path == kStandardInput ? "standard input" : path.string();
}

ByteStream open_stream(const std::filesystem::path& path) {
  const auto file = std::make_shared<Descriptor>(path == kStandardInput
                                                     ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                     : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!file->is_open() || fstat(file->get(), &status) != 0) fail_to_read();
  ByteStream stream{[file, total = std::size_t{0}](std::span<char> target) mutable {
    ssize_t count = 0;
    while ((count = ::read(file->get(), target.data(), target.size())) < 0) {
      if (errno != EINTR) fail_to_read();
    }
    check_file_size(total += count);
    return static_cast<std::size_t>(count);
  }};
  if (S_ISREG(status.st_mode)) check_file_size(stream.size.emplace(status.st_size));
  return stream;
}

ByteStream memory_stream(std::string_view bytes) {
  return {[bytes](std::span<char> target) mutable {
            const std::size_t count = bytes.copy(target.data(), target.size());
            bytes.remove_prefix(count);
            return count;
          },
          bytes.size()};
}

}  // namespace ctc
