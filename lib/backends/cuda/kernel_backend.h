#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "worker/backend.h"

namespace ctc {

// Where our CUDA kernel runs.
struct KernelPlatform {
  struct Schedule {
    std::string name;
    std::function<void()> choose;
  };

  std::string name;    // It starts each path.
  std::string device;  // Not "cuda" for the emulator, which must not meet --require device=cuda.
  // Each call runs once under each, and must give the same bits.
  std::vector<Schedule> schedules{{"", [] {}}};
  std::map<std::string, std::int64_t> largest;  // As in Conventions.
  std::optional<Pace> pace;
  double extra_seconds_for_a_cell = 0;  // Added to the timeout.
  std::vector<std::string> limits;
};

[[nodiscard]] std::unique_ptr<Backend> make_kernel_backend(KernelPlatform platform);

}  // namespace ctc
