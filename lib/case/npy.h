#pragma once

#include <string>
#include <string_view>

#include "case/array.h"
#include "case/dtype.h"

namespace ctc {

// Reads NumPy's .npy format: versions 1 to 3, floats and integers, either byte order, C or
// Fortran order. Throws InputError.
[[nodiscard]] Array parse_npy(std::string_view bytes);

// The bytes of a .npy file. `dtype` may not be bfloat16, which NumPy lacks.
[[nodiscard]] std::string npy_bytes(const Array& array, Dtype dtype);

}  // namespace ctc
