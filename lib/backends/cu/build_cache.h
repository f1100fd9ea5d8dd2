#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "base/scratch_folder.h"

namespace ctc {

using Command = std::vector<std::string>;

// One build of a shared library, in a folder that is thrown away.
class Build {
 public:
  [[nodiscard]] const std::filesystem::path& folder() const { return scratch_.path(); }
  [[nodiscard]] std::filesystem::path library() const { return folder() / "library.so"; }
  [[nodiscard]] std::filesystem::path new_file(const char* extension);
  // For the compiler's -MF. The library is stale once any file in such a list has changed.
  [[nodiscard]] std::filesystem::path new_list_of_inputs();
  [[nodiscard]] std::vector<std::string> inputs() const;

  // Throws InputError with the compiler's errors, and `help`.
  void run(const Command& command, const std::string& help);

 private:
  ScratchFolder scratch_;
  std::size_t files_ = 0;
  std::vector<std::filesystem::path> lists_of_inputs_;
};

// The library that `make` builds, unless the cache has a fresh one for the same `key` and working
// folder. Of workers that start together, one builds and the others wait.
[[nodiscard]] std::string cached_build(const Command& key, const std::function<void(Build&)>& make);

}  // namespace ctc
