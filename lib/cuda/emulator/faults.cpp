#include "cuda/emulator/faults.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "cuda/emulator/scheduler.h"

namespace ctc::gpu::emulator {
namespace {

constexpr std::size_t kMostFaults = 16;

struct Found {
  std::set<std::array<const void*, 3>> places;
  std::vector<FaultInSource> faults;
  std::string lack;
  bool is_halted = false;
};
Found found;

}  // namespace

void note_fault(const char* kind, CodeAddress code, CodeAddress other,
                const std::function<std::string()>& describe) {
  const OutsideKernel outside;
  if (found.faults.size() == kMostFaults || !found.places.insert({kind, code, other}).second)
    return;
  std::set lines{source_line(code)};
  if (other != nullptr) lines.insert(source_line(other));
  const std::string site = std::string(kind) + " at " + *lines.begin() +
                           (lines.size() > 1 ? " and " + *lines.rbegin() : "");
  if (std::ranges::count(found.faults, site, &FaultInSource::site) == 0)
    found.faults.push_back({site, describe()});
}

void halt_device() { found.is_halted = true; }
bool is_halted() { return found.is_halted; }

void note_lack(const char* what, CodeAddress code) {
  const OutsideKernel outside;
  if (found.lack.empty())
    found.lack = what + (code == nullptr ? "" : ", as at " + source_line(code));
  halt_device();
}

std::vector<FaultInSource> take_faults() {
  Found all = std::exchange(found, {});
  if (!all.lack.empty()) throw Unsupported("the emulator lacks " + all.lack);
  if (all.is_halted && !all.faults.empty()) all.faults.back().halts = true;
  return std::move(all.faults);
}

}  // namespace ctc::gpu::emulator
