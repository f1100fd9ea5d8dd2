#pragma once

#include <string_view>

#include "contract/source_list.h"

namespace ctc {

// Whether the flag's value is the next word, as after -gencode or -I.
[[nodiscard]] bool takes_next_word(std::string_view flag);

// The flags that the host's compiler gets for an emulated build. It leaves out those that only
// steer nvcc's code for a GPU, and those that would take away the emulator's checks, such as -O3. A
// flag that it does not know is kept, so that the compiler can name it.
[[nodiscard]] Words emulator_flags(const Words& flags);

}  // namespace ctc
