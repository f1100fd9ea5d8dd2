#pragma once

#include <span>
#include <string>

#include "base/json.h"
#include "contract/backend_info.h"

// What `backends` prints.

namespace ctc {

[[nodiscard]] std::string backend_list_text(std::span<const BackendStatus> backends);
[[nodiscard]] Json backend_list_json(std::span<const BackendStatus> backends);

}  // namespace ctc
