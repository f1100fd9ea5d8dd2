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

  // As they are given to the program.
  [[nodiscard]] std::vector<std::string> flags() const {
    std::vector<std::string> words;
    if (!file.empty()) words = {"--setup", file};
    if (emulates_cuda) words.emplace_back("--emulate-cuda");
    for (const std::string& extension : extensions)
      words.insert(words.end(), {"--extension", extension});
    return words;
  }
};

}  // namespace ctc
