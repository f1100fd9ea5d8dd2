#pragma once

#include <string>

#include "worker/backend.h"

// For a plugin that was built with -fsanitize=address.

namespace ctc {

// The sanitizer's runtime must be the first library of a process. If `plugin` needs it, this starts
// the worker again with it preloaded, and does not return.
void restart_if_sanitized(const std::string& plugin, char** argv);

[[nodiscard]] bool is_sanitized();

// While it lives, the sanitizer reports any access just outside a call's buffers, with its line.
// They lie in shared memory, where it would otherwise see no bounds.
class PoisonedGuards {
 public:
  explicit PoisonedGuards(const Invocation& invocation);
  PoisonedGuards(const PoisonedGuards&) = delete;
  PoisonedGuards& operator=(const PoisonedGuards&) = delete;
  ~PoisonedGuards();

 private:
  const Invocation& invocation_;
};

}  // namespace ctc
