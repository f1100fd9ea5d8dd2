#include "base/machine_memory.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <string>

namespace ctc {
namespace {

std::size_t least_along(const std::filesystem::path& top, const std::filesystem::path& group,
                        const char* file) {
  std::size_t least = SIZE_MAX;
  for (auto folder = group.relative_path();; folder = folder.parent_path()) {
    // A group with no limit has no such file, or "max" in it.
    if (std::size_t bytes = 0; std::ifstream(top / folder / file) >> bytes)
      least = std::min(least, bytes);
    if (folder.empty()) return least;
  }
}

std::size_t process_limit(int resource) {
  rlimit limit{};
  return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : SIZE_MAX;
}

MemoryCap find_memory_cap() {
  std::string membership;
  std::getline(std::ifstream("/proc/self/cgroup"), membership, '\0');
  const auto pages = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES));
  return std::min(
      {MemoryCap{pages * sysconf(_SC_PAGESIZE), "this machine's memory"},
       MemoryCap{process_limit(RLIMIT_AS), "that of ulimit -v"},
       MemoryCap{process_limit(RLIMIT_DATA), "that of ulimit -d"},
       MemoryCap{control_group_memory(membership, "/sys/fs/cgroup"),
                 "the memory of this job or container"}},
      [](const MemoryCap& first, const MemoryCap& second) { return first.bytes < second.bytes; });
}

}  // namespace

const MemoryCap& machine_memory() {
  static const MemoryCap cap = find_memory_cap();
  return cap;
}

std::size_t control_group_memory(std::string_view membership,
                                 const std::filesystem::path& mount_point) {
  std::size_t least = SIZE_MAX;
  std::istringstream lines{std::string(membership)};
  for (std::string number, controllers, group; std::getline(lines, number, ':') &&
                                               std::getline(lines, controllers, ':') &&
                                               std::getline(lines, group);) {
    if (controllers.empty()) least = std::min(least, least_along(mount_point, group, "memory.max"));
    if (controllers == "memory")
      least = std::min(least, least_along(mount_point / "memory", group, "memory.limit_in_bytes"));
  }
  return least;
}

}  // namespace ctc
