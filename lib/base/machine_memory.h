#pragma once

#include <cstddef>
#include <filesystem>
#include <string_view>

namespace ctc {

struct MemoryCap {
  std::size_t bytes;
  const char* set_by;  // Completes "the limit is …".
};

// The least of the machine's memory, the process's own limits and its control group's.
[[nodiscard]] const MemoryCap& machine_memory();

// The least limit on the control groups that `membership` lists, as /proc/self/cgroup does, and on
// those above them. SIZE_MAX if there is none.
[[nodiscard]] std::size_t control_group_memory(std::string_view membership,
                                               const std::filesystem::path& mount_point);

}  // namespace ctc
