#pragma once

#include <algorithm>

#include "commands.h"
#include "output.h"
#include "report/table.h"

namespace ctc {

// With room for the name of each of `backends`.
template <class Backends>
[[nodiscard]] Table table_for(const Backends& backends) {
  Table table{.colour = Output::wants_colour()};
  for (const auto& backend : backends)
    table.backend_width = std::max(table.backend_width, backend.name.size());
  return table;
}

// Writes the report's documents, and prints its summary and its errors.
[[nodiscard]] ExitStatus conclude(const Report& report, const Output& output);

}  // namespace ctc
