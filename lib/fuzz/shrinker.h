#pragma once

#include "fuzz/search.h"

namespace ctc {

// Runs small named passes until none helps: they drop earlier calls, samples, frames, labels and
// classes, reset call fields and options, and round logits toward 0. `pinned` fields stay.
void shrink(Search& search, const CallFields& pinned);

}  // namespace ctc
