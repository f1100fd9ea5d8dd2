#include "execute/shortage.h"

#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <future>
#include <utility>
#include <vector>

namespace ctc {
namespace {

// How many processes Linux has killed for want of memory; 0 on other systems.
long kills_for_memory() {
  std::ifstream counters("/proc/vmstat");
  long count = 0;
  for (std::string name; counters >> name >> count;) {
    if (name == "oom_kill") return count;
  }
  return 0;
}

// Without a limit only an absurd request fails, and to make one is a bug.
bool memory_is_limited() {
  return std::ranges::any_of(std::array{RLIMIT_AS, RLIMIT_DATA}, [](auto resource) {
    rlimit limit{};
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  });
}

// Limits on processes count threads too.
bool can_start_a_few_threads() {
  std::promise<void> release;
  const std::shared_future<void> released = release.get_future();
  std::vector<std::future<void>> threads;
  bool started = true;
  try {
    while (threads.size() < 4)
      threads.push_back(std::async(std::launch::async, [released] { released.wait(); }));
  } catch (const std::system_error&) {
    started = false;
  }
  release.set_value();
  return started;
}

}  // namespace

ShortageWatch::ShortageWatch() : kills_for_memory_(kills_for_memory()) {}

std::optional<std::string> ShortageWatch::behind(const Outcome& outcome) {
  if (!outcome.reply.shortage.empty()) return outcome.reply.shortage;
  const bool crashed = outcome.reply.ending == Ending::crashed;
  if (!crashed && outcome.reply.ending != Ending::raised) return std::nullopt;
  // The words of the C library, C++, Python and PyTorch.
  const auto says = [&](std::initializer_list<const char*> phrases) {
    return std::ranges::any_of(phrases, [&](const char* phrase) {
      return outcome.reply.message.find(phrase) != std::string::npos;
    });
  };
  if (says({"No space left on device", "Disk quota exceeded"}))
    return "this machine ran out of disk space";
  const long kills = outcome.killed ? kills_for_memory() : kills_for_memory_;
  if (std::exchange(kills_for_memory_, kills) < kills ||
      (says({"bad_alloc", "MemoryError", "allocate memory"}) && memory_is_limited()))
    return "this machine ran out of memory";
  if ((crashed || says({"Resource temporarily unavailable", "thread"})) &&
      !can_start_a_few_threads())
    return "this machine allows too few processes or threads";
  return std::nullopt;
}

}  // namespace ctc
