#pragma once

#include <string>

// What a loaded program's debug data and symbols say about an address.

namespace ctc::gpu::emulator {

using CodeAddress = const void*;  // Where a call to the emulator returns to.

// "ctc.cu:41": the innermost line that is the user's, and not a library's or ours. If `code` lies
// in a library's function that is still running, its callers are searched too.
[[nodiscard]] std::string source_line(CodeAddress code);

// The linker's name for the static variable that holds the address; empty if there is none.
[[nodiscard]] std::string symbol_at(const void* address);

}  // namespace ctc::gpu::emulator
