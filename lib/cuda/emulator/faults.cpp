#include "cuda/emulator/faults.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "cuda/emulator/scheduler.h"
#include "cuda/emulator/streams.h"

namespace ctc::gpu::emulator {
namespace {

constexpr std::size_t kMostFaults = 64;

struct Noted {
  FaultInSource fault;
  std::string_view kind;
  std::set<std::string> lines;
  int rank;
};

struct Found {
  std::set<Sighting> sightings;
  std::vector<Noted> faults;
  std::string lack;
  bool is_halted = false;
};
Found found;

// A read that races with the first write may come before it. That is the race, and no other fault.
bool follows_from_a_race(const Noted& noted, const std::vector<Noted>& all) {
  return noted.kind == kUnwrittenRead && std::ranges::any_of(all, [&](const Noted& other) {
           return other.kind == kRace && std::ranges::includes(other.lines, noted.lines);
         });
}

// racecheck watches only shared memory, and initcheck by default only global memory.
const char* sanitizer_tool_for(const Sighting& sighting) {
  const std::string_view kind = sighting.kind;
  if (kind == kRace) return sighting.in_shared_memory ? "racecheck" : "";
  if (kind == kUnwrittenRead) return sighting.in_shared_memory ? "" : "initcheck";
  if (kind == kDivergentBarrier || kind == kBadMask) return "synccheck";
  return kind == kOutOfBounds || kind == kOutsideDevice || kind == kMisaligned ||
                 kind == kOverTheLimits
             ? "memcheck"
             : "";
}

}  // namespace

void note_fault(const Sighting& sighting, const std::function<std::string()>& describe) {
  const OutsideKernel outside;
  // What the host does after a halt rests on results that never came.
  if (found.is_halted) return;
  if (!found.sightings.insert(sighting).second || found.faults.size() == kMostFaults) return;
  std::set lines{source_line(sighting.code)};
  if (sighting.other != nullptr) lines.insert(source_line(sighting.other));
  const std::string place = *lines.begin() + (lines.size() > 1 ? " and " + *lines.rbegin() : "");
  const std::string site = std::string(sighting.kind) + " at " + place;
  for (Noted& earlier : found.faults) {
    if (earlier.fault.site != site) continue;
    if (sighting.rank > earlier.rank) earlier.fault.message = describe();
    earlier.rank = std::max(earlier.rank, sighting.rank);
    return;
  }
  std::vector origins(lines.begin(), lines.end());
  if (sighting.origin != nullptr) origins.emplace_back(sighting.origin);
  const FaultInSource fault{.site = site,
                            .message = describe(),
                            .origins = std::move(origins),
                            .is_warning = sighting.is_warning,
                            .depends_on_order = std::string_view(sighting.kind) == kRace,
                            .sanitizer_tool = sanitizer_tool_for(sighting)};
  found.faults.push_back({fault, sighting.kind, std::move(lines), sighting.rank});
}

void note_fault(const char* kind, CodeAddress code, CodeAddress other,
                const std::function<std::string()>& describe) {
  note_fault({kind, code, other}, describe);
}

bool is_noted(const Sighting& sighting) { return found.sightings.contains(sighting); }

void note_misuse(const char* kind, CodeAddress code, const std::string& what) {
  note_fault({kind, code},
             [&] { return std::string("has ") + kind + " at " + source_line(code) + ": " + what; });
  halt_device();
}

void halt_device() { found.is_halted = true; }
bool is_halted() { return found.is_halted; }

[[gnu::noinline]] void note_lack(const char* what, CodeAddress code) {
  const OutsideKernel outside;
  if (found.lack.empty())
    found.lack = what + (code == nullptr ? "" : ", as at " + source_line(code));
  halt_device();
}

std::vector<std::string> sites_noted() {
  std::vector<std::string> sites;
  sites.reserve(found.faults.size());
  for (const Noted& noted : found.faults) sites.push_back(noted.fault.site);
  return sites;
}

std::vector<FaultInSource> take_faults() {
  wait_for_device();
  const Found all = std::exchange(found, {});
  if (!all.lack.empty()) throw Unsupported("the emulator lacks " + all.lack);
  std::vector<FaultInSource> faults;
  for (const Noted& noted : all.faults) {
    if (!follows_from_a_race(noted, all.faults)) faults.push_back(noted.fault);
  }
  if (all.is_halted && !faults.empty()) faults.back().halts = true;
  return faults;
}

}  // namespace ctc::gpu::emulator
