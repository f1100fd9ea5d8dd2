#include <cstdio>
#include <cstdlib>

#include "cuda/emulator/checks/checks.h"

namespace ctc::gpu::emulator {

void trap() {
  const CodeAddress code = __builtin_return_address(0);
  if (!turn.in_kernel) std::abort();
  note_fault({"a trap", code},
             [&] { return "has a trap at " + describe_turn(code) + " calls __trap"; });
  abandon_grid();
}

}  // namespace ctc::gpu::emulator

// In place of the C library's __assert_fail.
extern "C" [[noreturn]] void ctc_emulator_assert_fail(const char* condition, const char* file,
                                                      unsigned line, const char* /*function*/) {
  using namespace ctc::gpu::emulator;
  const CodeAddress code = __builtin_return_address(0);
  if (!turn.in_kernel) {
    std::fprintf(stderr, "%s:%u: Assertion `%s' failed.\n", file, line, condition);
    std::abort();
  }
  note_fault({"a failed assertion", code}, [&] {
    return "has a failed assertion at " + describe_turn(code) + " finds that " + condition +
           " is false";
  });
  abandon_grid();
}
