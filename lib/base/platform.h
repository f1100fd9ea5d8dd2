#pragma once

#include <sys/types.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <filesystem>
#include <span>
#include <vector>

#include "base/descriptor.h"

// All that Linux does better than POSIX. CMake picks platform_linux.cpp or platform_posix.cpp.
// Functions throw std::system_error, and descriptors are closed on exec.

namespace ctc {

[[nodiscard]] std::filesystem::path running_program();

// The cores on which this process may run.
[[nodiscard]] unsigned allowed_cores();

// For a pass over memory, which more than a few threads make no faster.
[[nodiscard]] inline unsigned threads_for_copying() { return std::min(allowed_cores(), 8U); }

[[nodiscard]] std::array<Descriptor, 2> make_socket_pair(int type);

// The end to read, then the end to write.
[[nodiscard]] std::array<Descriptor, 2> make_pipe();

// An empty file with no name, to map. On Linux nobody can shrink it.
[[nodiscard]] Descriptor make_shared_file();

inline constexpr std::size_t kHugePage = 2U << 20U;

// Where the system allows, backs this aligned part of a shared file's mapping with one huge page.
void make_huge_page(std::span<std::byte> page);

// Where the system allows, backs new memory with huge pages, which cost far less to touch first.
void prefer_huge_pages(std::span<std::byte> memory);

// As values.reserve(size) and values.resize(size), in such memory.
template <class Value>
void reserve_large(std::vector<Value>& values, std::size_t size) {
  if (size <= values.capacity()) return;
  values.reserve(size);
  prefer_huge_pages({reinterpret_cast<std::byte*>(values.data()), size * sizeof(Value)});
}
template <class Value>
void resize_large(std::vector<Value>& values, std::size_t size) {
  reserve_large(values, size);
  values.resize(size);
}

// Kills the process group that we lead once the socket's other end is closed, even if we hang.
void die_with_peer(int socket);

// Makes orphans among our descendants our own children. False if the system cannot.
[[nodiscard]] bool adopt_orphans();

// How long the process's first thread has waited for a core in all; 0 if the system does not say.
[[nodiscard]] std::chrono::nanoseconds time_queued(pid_t process);

// Where the system allows: when memory runs out, `process` is killed before we are.
void offer_to_memory_killer(pid_t process);

}  // namespace ctc
