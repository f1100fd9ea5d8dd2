#pragma once

#include <string_view>

#include "contract/source_list.h"

namespace ctc {

// Whether the flag's value is the next word, as after -gencode or -I.
[[nodiscard]] bool takes_next_word(std::string_view flag);

// nvcc's flags as a C++ compiler takes them, without those that only steer the code for a GPU. A
// flag that this does not know is kept, so that the compiler can name it.
[[nodiscard]] Words host_flags(const Words& flags);

// The same for an emulated build. It also leaves out the flags that would take away the emulator's
// checks or change the kernels' arithmetic, such as -O3 and -ffast-math.
[[nodiscard]] Words emulator_flags(const Words& flags);

}  // namespace ctc
