#include "worker/shared_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <new>

#include "base/platform.h"
#include "base/system_call.h"

namespace ctc {

SharedMemory::SharedMemory() : file_(make_shared_file()) {}

SharedMemory::~SharedMemory() { unmap(); }

void SharedMemory::reserve(std::size_t size) {
  if (size <= mapped_.size()) return;
  size = std::max(size, 2 * mapped_.size());  // Pages cost nothing until they are touched.
  checked(ftruncate(file_.get(), static_cast<off_t>(size)), "cannot grow shared memory");
  follow(size);
}

void SharedMemory::follow(std::size_t size) {
  if (size == mapped_.size()) return;
  unmap();
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
  if (start == MAP_FAILED && errno == ENOMEM) throw std::bad_alloc();
  checked(start == MAP_FAILED ? -1 : 0, "cannot map shared memory");
  mapped_ = {static_cast<std::byte*>(start), size};
}

void SharedMemory::unmap() {
  if (!mapped_.empty()) munmap(mapped_.data(), mapped_.size());
  mapped_ = {};
}

}  // namespace ctc
