#pragma once

// POSIX has this variable, but puts it in no header.
extern "C" char** environ;  // NOLINT(readability-redundant-declaration)

namespace ctc {

// Each entry is "NAME=VALUE", and the last is null.
inline char** environment() { return environ; }

}  // namespace ctc
