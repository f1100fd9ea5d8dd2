#pragma once

#include <vector>

#include "case/call_fields.h"
#include "case/problem.h"

namespace ctc {

// One problem, as a file would hold it, and one way to call it.
struct Specimen {
  Problem problem;
  CallFields fields;
};

// Calls to make in one worker, in order. Only the last is judged.
using Sequence = std::vector<Specimen>;

}  // namespace ctc
