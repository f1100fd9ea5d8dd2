#pragma once

#include <cstdlib>
#include <random>
#include <string>

#include "base/environment.h"

// A word that all the workers of one run share, and no other run has.

namespace ctc {

inline constexpr const char* kRunVariable = "CTC_CONFORM_RUN";

// For the main program, before it starts a thread or a worker.
inline void choose_run_id() {
  std::random_device random;
  setenv(kRunVariable, (std::to_string(random()) + "-" + std::to_string(random())).c_str(), 1);
}

// Empty in a process that the main program did not start.
[[nodiscard]] inline std::string run_id() { return environment_variable(kRunVariable); }

}  // namespace ctc
