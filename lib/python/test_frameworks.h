#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "runner/python_backends.h"

// For tests on the real packages, as scripts/install-backend pins them. Link ctc_runner.

namespace ctc {

// `environment` is one such as "torch" or "torch-1.13.1".
inline std::string installed_python(const std::string& environment) {
  return installed_backends_folder() / environment / "bin" / "python";
}

// The name for -b. A bare one would take the developer's own package, of any version.
inline std::string pinned(const std::string& framework) {
  return framework + "@" + installed_python(framework);
}

// scripts/test sets CTC_TEST_FRAMEWORKS: to `required` once it has installed them, or to `none`.
inline bool can_test(const std::string& environment) {
  const char* setting = std::getenv("CTC_TEST_FRAMEWORKS");
  const std::string wanted = setting == nullptr ? "" : setting;
  return wanted == "required" ||
         (wanted != "none" && std::filesystem::exists(installed_python(environment)));
}

}  // namespace ctc

#define CTC_SKIP_WITHOUT(environment) \
  if (!ctc::can_test(environment))    \
  GTEST_SKIP() << "it needs " << (environment) << ", which scripts/test installs"
