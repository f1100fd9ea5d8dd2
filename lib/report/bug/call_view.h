#pragma once

#include "report/bug/dossier.h"
#include "report/bug/literals.h"

namespace ctc {

// How a script speaks to one kind of backend.
struct Dialect {
  std::string name;  // Its template is NAME.py or NAME.cpp.
  Syntax syntax = Syntax::python;
  bool per_sample = true;  // It leaves the reduction and zero_infinity to its caller.

  [[nodiscard]] bool is_batch_major(const Problem& problem, const Call& call) const;
};

// The arguments of a case's call, as code for a dialect's template. `backward` is whether the
// script goes on to the gradient.
[[nodiscard]] Json call_view(const Dossier& dossier, const Case& the_case, const Dialect& dialect,
                             bool backward);

}  // namespace ctc
