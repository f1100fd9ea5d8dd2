#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace ctc {

// False, with errno set, if not all of `bytes` could be written.
[[nodiscard]] bool write_all(int descriptor, std::string_view bytes);

// The functions below throw InputError, with the path and the system's reason.

// "-" is standard input.
[[nodiscard]] std::string read_file(const std::filesystem::path& path);

// Replaces `path` with `contents` whole, or leaves it as it was. A device or a pipe cannot be
// replaced, and is written directly.
void write_file_whole(const std::filesystem::path& path, std::string_view contents);

// With the folders above it, unless it exists.
void make_folder(const std::filesystem::path& folder);

// Fails now if make_folder, or a write in that folder, is sure to.
void check_can_make(const std::filesystem::path& folder);

// Fails now if write_file_whole is sure to, so that a long run is not lost to a mistyped path.
void check_writable(const std::filesystem::path& path);

}  // namespace ctc
