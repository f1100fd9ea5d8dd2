#pragma once

#include <string>
#include <vector>

namespace ctc {

// What each Python worker does before it loads its backend.
struct PythonSetup {
  std::string file;  // Of --setup.
  bool emulates_cuda = false;
  std::vector<std::string> extensions;  // Each as it was given to --extension.

  [[nodiscard]] bool needs_pytorch() const { return emulates_cuda || !extensions.empty(); }
};

}  // namespace ctc
