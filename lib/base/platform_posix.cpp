#include <dlfcn.h>
#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "base/platform.h"
#include "base/system_call.h"

namespace ctc {
namespace {

// A worker that another thread starts just before this inherits the descriptor. That worker then
// holds it open, which delays the news of a death by at most one poll.
Descriptor closed_on_exec(int number) {
  fcntl(number, F_SETFD, FD_CLOEXEC);
  return Descriptor(number);
}

}  // namespace

std::filesystem::path running_program() {
  static const char in_program = 0;
  Dl_info image{};
  if (dladdr(&in_program, &image) == 0)
    throw std::system_error(ENOENT, std::generic_category(), "cannot find this program");
  return std::filesystem::canonical(image.dli_fname);
}

unsigned allowed_cores() { return std::max(1U, std::thread::hardware_concurrency()); }

std::array<Descriptor, 2> make_socket_pair(int type) {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, type, 0, ends.data()), "cannot make a socket");
  return {closed_on_exec(ends[0]), closed_on_exec(ends[1])};
}

std::array<Descriptor, 2> make_pipe() {
  std::array<int, 2> ends{};
  checked(pipe(ends.data()), "cannot make a pipe");
  return {closed_on_exec(ends[0]), closed_on_exec(ends[1])};
}

// Not shm_open: on macOS its object can be given a size only once.
Descriptor make_shared_file() {
  std::string name = std::filesystem::temp_directory_path() / "ctc-conform-XXXXXX";
  Descriptor file = closed_on_exec(checked(mkstemp(name.data()), "cannot create shared memory"));
  unlink(name.c_str());
  return file;
}

void make_huge_page(std::span<std::byte> /*page*/) {}

void prefer_huge_pages(std::span<std::byte> /*memory*/) {}

void die_with_peer(int socket) {
  std::thread([socket] {
    char unused = 0;
    while (read(socket, &unused, 1) < 0 && errno == EINTR) {
    }
    kill(-getpid(), SIGKILL);
    _exit(1);
  }).detach();
}

bool adopt_orphans() { return false; }

std::chrono::nanoseconds time_queued(pid_t /*process*/) { return {}; }

void offer_to_memory_killer(pid_t /*process*/) {}

}  // namespace ctc
