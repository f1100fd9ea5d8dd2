#include "base/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <system_error>

#include "base/input_error.h"

namespace ctc {
namespace {

bool is_still_at(const std::filesystem::path& path, const Descriptor& file) {
  struct stat opened {};
  struct stat named {};
  return fstat(file.get(), &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

}  // namespace

FileLock::FileLock(const std::filesystem::path& file) {
  const auto fail_with = [&](const std::error_code& error) {
    throw InputError(file.string(), "cannot write: " + error.message());
  };
  // Every spelling of the path, and every link to the file, must lead to one lock.
  std::error_code error;
  path_ = std::filesystem::weakly_canonical(std::filesystem::absolute(file, error), error);
  if (error) fail_with(error);
  path_.replace_filename("." + path_.filename().string() + ".lock");
  // The last holder removes the lock's file, so a lock on that one counts for nothing.
  do {
    held_ = Descriptor(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
    if (!held_.is_open()) fail_with({errno, std::generic_category()});
    while (flock(held_.get(), LOCK_EX) != 0) {
      if (errno != EINTR) fail_with({errno, std::generic_category()});
    }
  } while (!is_still_at(path_, held_));
}

FileLock::~FileLock() { unlink(path_.c_str()); }

}  // namespace ctc
