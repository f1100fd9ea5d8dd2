#pragma once

#include "report/bug/dossier.h"

namespace ctc {

// What a script prints when it shows the fault, and its exit status when it lacks a device.
inline constexpr const char* kFaultIsThere = "The fault is there.";
inline constexpr int kScriptCannotRun = 77;

// Fills in `scripts`, Python's first, and `why_no_script`.
void write_scripts(Dossier& dossier);

}  // namespace ctc
