#pragma once

#include <cerrno>
#include <system_error>

namespace ctc {

// The result of a system call, unless it failed.
inline int checked(int result, const char* failure) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), failure);
  return result;
}

}  // namespace ctc
