#pragma once

#include "execute/executor.h"

namespace ctc {

// Runs the case of each entry in `rules` that has one and names this backend, and notes in the
// entry what came of it. An entry whose own case is now right would otherwise hide the next fault
// that meets its trigger. One whose case cannot be run or judged is left as it is.
// It starts the backend only if there is such an entry. Throws InputError for a bad case.
void replay_known_cases(const BackendSpec& backend, Rules& rules);

}  // namespace ctc
