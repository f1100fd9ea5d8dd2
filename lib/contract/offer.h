#pragma once

#include <optional>
#include <string>

#include "contract/backend_info.h"

namespace ctc {

// Whether it offers or also takes this value of a call field.
[[nodiscard]] bool takes(const BackendInfo& info, const Call& call, const std::string& name,
                         const FieldValue& value);

// Why the backend cannot be handed `problem` in this way, if its declaration shows that. An
// adapter gets no such call, and need not check for one. A value of a field is refused unless it is
// declared, so a new field needs no change to the backends that do not take it.
[[nodiscard]] std::optional<std::string> why_not_offered(const BackendInfo& info,
                                                         const Problem& problem, const Call& call);

}  // namespace ctc
