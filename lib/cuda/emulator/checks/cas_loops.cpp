#include <map>
#include <set>

#include "cuda/emulator/checks/races.h"

namespace ctc::gpu::emulator {
namespace {

struct PlainRead {
  const volatile void* address;
  CodeAddress code;
  std::uint32_t tick;
  unsigned thread;
};
// By a hash of the address. One thread in a launch is enough to show what a line is for.
std::array<PlainRead, 64> recent_reads;

PlainRead& recent_read_of(const volatile void* address) {
  return recent_reads[space.offset_of(address) / kWordBytes % recent_reads.size()];
}

struct DeferredRace {
  CodeAddress read;
  std::string message;
};
std::map<Sighting, DeferredRace> deferred_races;
std::set<CodeAddress> reads_before_cas;

}  // namespace

void remember_plain_read(const Attempt& attempt) {
  recent_read_of(attempt.address) = {attempt.address, attempt.code, ticks.now, turn.thread};
}

void note_cas(const volatile void* address) {
  const PlainRead& read = recent_read_of(address);
  if (read.address != address || read.thread != turn.thread || read.tick < ticks.last_barrier)
    return;
  const OutsideKernel outside;
  reads_before_cas.insert(read.code);
}

bool is_deferred(const Sighting& sighting) { return deferred_races.contains(sighting); }

void defer_read_beside_atomic(const Conflict& conflict) {
  const bool reads_now = conflict.attempt.use == Use::read;
  deferred_races[conflict.sighting()] = {
      reads_now ? conflict.attempt.code : conflict.earlier_code(), conflict.describe()};
}

void settle_reads_beside_atomics() {
  // By line, since a loop is inlined at each of its uses.
  std::set<std::string> lines;
  if (!deferred_races.empty()) {
    for (const CodeAddress read : reads_before_cas) lines.insert(source_line(read));
  }
  for (const auto& entry : deferred_races) {
    if (!lines.contains(source_line(entry.second.read)))
      note_fault(entry.first, [&] { return entry.second.message; });
  }
  deferred_races.clear();
  reads_before_cas.clear();
}

}  // namespace ctc::gpu::emulator
