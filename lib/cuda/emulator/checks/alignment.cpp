#include "cuda/emulator/checks/checks.h"

namespace ctc::gpu::emulator {

[[gnu::noinline]] void refuse_misaligned(const volatile void* address, std::size_t alignment,
                                         CodeAddress code) {
  note_fault({kMisaligned, code}, [&] {
    return "has a misaligned access at " + describe_turn(code) + " uses " +
           describe_address(address) + " as a type that must be aligned to " +
           std::to_string(alignment) + " bytes";
  });
  abandon_grid();
}

}  // namespace ctc::gpu::emulator
