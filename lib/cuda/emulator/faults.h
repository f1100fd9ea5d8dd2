#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cuda/device.h"
#include "cuda/emulator/debug_info.h"

// What the emulator has found since it was last asked.

namespace ctc::gpu::emulator {

inline constexpr const char* kRace = "a race";
inline constexpr const char* kUnwrittenRead = "a read of unwritten memory";
inline constexpr const char* kOutOfBounds = "an access out of bounds";
inline constexpr const char* kOutsideDevice = "an access outside device memory";
inline constexpr const char* kOverTheLimits = "a launch over the limits";
inline constexpr const char* kMisaligned = "a misaligned access";
inline constexpr const char* kDivergentBarrier = "a divergent barrier";
inline constexpr const char* kBadMask = "a bad mask";

// One hit of a fault. Its site is its kind with the lines of its places.
struct Sighting {
  const char* kind;
  CodeAddress code;
  CodeAddress other = nullptr;   // A second place, as of a race's earlier access.
  const char* origin = nullptr;  // See FaultInSource. Its lines are origins too.
  int rank = 0;                  // The hit of the highest rank describes its site.
  bool is_warning = false;
  bool in_shared_memory = false;

  auto operator<=>(const Sighting&) const = default;
};

// `describe` completes "the backend …", and is not called for a repeat.
void note_fault(const Sighting& sighting, const std::function<std::string()>& describe);
void note_fault(const char* kind, CodeAddress code, CodeAddress other,
                const std::function<std::string()>& describe);
[[nodiscard]] bool is_noted(const Sighting& sighting);

// A wrong call of the runtime. It halts the device, and should still return success: the user's own
// check would often end the process, and the finding would lose its line.
void note_misuse(const char* kind, CodeAddress code, const std::string& what);

// After some faults a GPU would run nothing more. Launches are then dropped until take_faults.
void halt_device();
[[nodiscard]] bool is_halted();

void note_lack(const char* what, CodeAddress code = nullptr);

// The sites of the faults so far. It waits for nothing.
[[nodiscard]] std::vector<std::string> sites_noted();

// It also waits for all streams. Throws Unsupported if the emulator lacked something, since no
// verdict would be safe then.
[[nodiscard]] std::vector<FaultInSource> take_faults();

}  // namespace ctc::gpu::emulator
