#pragma once

#include "execute/backend_catalog.h"

namespace ctc {

// Whether two names are spellings of one backend: its files and its Python environment may be
// reached by other paths, or through links. A copy of a file is another backend.
[[nodiscard]] bool are_same_backend(const BackendSpec& first, const BackendSpec& second);

}  // namespace ctc
