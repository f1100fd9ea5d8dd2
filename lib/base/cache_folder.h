#pragma once

#include <filesystem>

#include "base/environment.h"

namespace ctc {

// For what is installed or built on a user's behalf. The scripts use the same one.
[[nodiscard]] inline std::filesystem::path cache_folder() {
  std::filesystem::path named = environment_variable("CTC_CONFORM_CACHE");
  if (!named.empty()) return named;
  const std::filesystem::path caches = environment_variable("XDG_CACHE_HOME");
  const std::filesystem::path home = environment_variable("HOME");
  return (caches.empty() ? home / ".cache" : caches) / "ctc-conform";
}

}  // namespace ctc
