#pragma once

#include "case/case.h"

namespace ctc {

// Throws InputError unless the case and its predecessors are what their `expect` says: valid or
// invalid, and with the stated loss and gradient for the input as written.
void check_expectations(const Case& the_case, unsigned threads);

}  // namespace ctc
