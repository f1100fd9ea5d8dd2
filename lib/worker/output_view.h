#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "base/platform.h"
#include "worker/shared_memory.h"

namespace ctc {

// A large output, which is read in place in shared memory to save a copy.
class OutputView {
 public:
  OutputView(std::shared_ptr<const SharedMemory> memory, std::span<const std::byte> bytes)
      : memory_(std::move(memory)), bytes_(bytes) {}

  [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }

  // Copies the bytes out. Call it before the memory is reused or grown.
  void detach() {
    if (!memory_) return;
    reserve_large(copy_, bytes_.size());
    copy_.assign(bytes_.begin(), bytes_.end());
    bytes_ = copy_;
    memory_.reset();
  }

 private:
  std::shared_ptr<const SharedMemory> memory_;
  std::span<const std::byte> bytes_;
  std::vector<std::byte> copy_;
};

}  // namespace ctc
