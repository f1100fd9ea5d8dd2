#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <memory>
#include <thread>

#include "base/platform.h"
#include "base/system_call.h"

namespace ctc {

std::filesystem::path running_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

unsigned allowed_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max(1U, std::thread::hardware_concurrency());
}

std::array<Descriptor, 2> make_socket_pair(int type) {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()), "cannot make a socket");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::array<Descriptor, 2> make_pipe() {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Descriptor make_shared_file() {
  Descriptor file(checked(memfd_create("ctc-conform", MFD_CLOEXEC | MFD_ALLOW_SEALING),
                          "cannot create shared memory"));
  // If a worker could shrink it, our next read would end in SIGBUS.
  checked(fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK), "cannot seal shared memory");
  return file;
}

void make_huge_page(std::span<std::byte> page) {
  constexpr int kCollapse = 25;  // MADV_COLLAPSE, of Linux 6.1, which older headers lack.
  // Touches the range first, since MADV_COLLAPSE refuses one that has no page yet.
  static_cast<void>(*static_cast<volatile std::byte*>(page.data()));
  madvise(page.data(), page.size(), kCollapse);
}

void prefer_huge_pages(std::span<std::byte> memory) {
  void* start = memory.data();
  std::size_t size = memory.size();
  if (std::align(kHugePage, kHugePage, start, size) != nullptr)
    madvise(start, size / kHugePage * kHugePage, MADV_HUGEPAGE);
}

// The kernel sends the signal. A watching thread would make malloc and shared_ptr take locks.
void die_with_peer(int socket) {
  constexpr const char* kFailure = "cannot watch a socket";
  checked(fcntl(socket, F_SETOWN, -getpid()), kFailure);
  checked(fcntl(socket, F_SETSIG, SIGKILL), kFailure);
  checked(fcntl(socket, F_SETFL, O_ASYNC), kFailure);
  if (pollfd watched{socket, POLLIN, 0}; poll(&watched, 1, 0) > 0) _exit(1);
}

bool adopt_orphans() { return prctl(PR_SET_CHILD_SUBREAPER, 1) == 0; }

std::chrono::nanoseconds time_queued(pid_t process) {
  long long running = 0;
  long long queued = 0;
  std::ifstream(fmt::format("/proc/{}/schedstat", process)) >> running >> queued;
  return std::chrono::nanoseconds(queued);
}

void offer_to_memory_killer(pid_t process) {
  std::ofstream(fmt::format("/proc/{}/oom_score_adj", process)) << 1000;
}

}  // namespace ctc
