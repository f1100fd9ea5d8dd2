// Asks for huge pages under each large allocation. Faulting a real batch in, 4 KiB at a time, would
// take longer than the reference does.

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <new>

#include "base/platform.h"

#ifdef MADV_HUGEPAGE

void* operator new(std::size_t bytes) {
  using ctc::kHugePage;
  void* start = std::malloc(std::max<std::size_t>(bytes, 1));
  if (start == nullptr) throw std::bad_alloc();
  if (bytes >= 2 * kHugePage) {
    const std::size_t lead = -reinterpret_cast<std::uintptr_t>(start) % kHugePage;
    madvise(static_cast<char*>(start) + lead, (bytes - lead) / kHugePage * kHugePage,
            MADV_HUGEPAGE);
  }
  return start;
}

void operator delete(void* start) noexcept { std::free(start); }
void operator delete(void* start, std::size_t /*bytes*/) noexcept { std::free(start); }

#endif
