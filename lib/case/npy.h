#pragma once

#include <string>
#include <string_view>

#include "base/json.h"
#include "case/array.h"
#include "case/dtype.h"
#include "case/npy_header.h"
#include "case/problem.h"

// NumPy's .npy format, in either byte order, and in C or Fortran order. Readers throw InputError.

namespace ctc {

// The numbers after `header`, in row-major order. With three axes and Layout::ntc, the first two
// are swapped on the way. Each number is converted as it is read, and written once.
[[nodiscard]] std::vector<double> read_npy_numbers(const ByteStream& stream,
                                                   const NpyHeader& header,
                                                   Layout layout = Layout::tnc);

// The numbers, flags or texts after `header`, as nested lists. Integers stay exact.
[[nodiscard]] Json read_npy_json(const ByteStream& stream, const NpyHeader& header);

// The bytes of a .npy file. `dtype` may not be bfloat16, which NumPy lacks.
[[nodiscard]] std::string npy_bytes(const Array& array, Dtype dtype);

}  // namespace ctc
