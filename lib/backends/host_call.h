#pragma once

#include <optional>
#include <string>

#include "worker/backend.h"

// What the adapters share that call a plain function on host memory.

namespace ctc {

// Why such a function cannot be called in this way, if so.
[[nodiscard]] std::optional<std::string> why_not_a_host_call(const Call& call);

// The problem that an invocation holds. Throws std::invalid_argument if a label overruns its row.
[[nodiscard]] Problem unpack_problem(const Invocation& invocation, Dtype loss_dtype);

// Records that the outputs came back on the host, as declared.
void report_host_outputs(const Invocation& invocation, const Precision& precision, Reply& reply);

}  // namespace ctc
