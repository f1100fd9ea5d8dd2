#pragma once

#include <filesystem>

#include "base/descriptor.h"

namespace ctc {

// Makes the processes that read, change and replace one file take turns. The lock is a hidden file
// beside it, which lasts only while it is held: the file itself is replaced, and may not exist yet.
class FileLock {
 public:
  // Waits for its turn. Throws InputError.
  explicit FileLock(const std::filesystem::path& file);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  std::filesystem::path path_;
  Descriptor held_;
};

}  // namespace ctc
