#pragma once

#include <memory>
#include <string>

#include "worker/backend.h"

namespace ctc {

// A float32 CTC with one fault from catalog.h, or none. Throws InputError for another name.
[[nodiscard]] std::unique_ptr<Backend> make_planted_backend(const std::string& fault);

}  // namespace ctc
