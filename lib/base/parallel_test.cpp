#include "base/parallel.h"

#include <gmock/gmock.h>
#include <pthread.h>

#include <atomic>
#include <cstdlib>
#include <latch>
#include <stdexcept>
#include <vector>

#include "base/interruption.h"

namespace ctc {
namespace {

TEST(InParallel, VisitsEachIndexOnceWhateverTheThreads) {
  for (const std::size_t threads : {5, 0, 1, 2, 3}) {
    for (const std::size_t count : {0, 1, 4, 101}) {
      std::vector<int> visits(count);
      in_parallel(count, threads, [&](std::size_t index, std::size_t thread) {
        ++visits[index];
        EXPECT_LT(thread, std::max<std::size_t>(threads, 1));
      });
      EXPECT_THAT(visits, testing::Each(1));
    }
  }
}

TEST(InParallel, MayBeNested) {
  std::atomic<int> visits = 0;
  in_parallel(6, 3, [&](auto, auto) { in_parallel(7, 2, [&](auto, auto) { ++visits; }); });
  EXPECT_EQ(visits, 42);
}

TEST(InParallel, PassesOnAnExceptionAndStillWorksAfterwards) {
  for (std::size_t failing = 0; failing < 8; ++failing) {
    const auto work = [&](std::size_t index, std::size_t /*thread*/) {
      if (index == failing) throw std::runtime_error("planted");
    };
    EXPECT_THROW(in_parallel(8, 3, work), std::runtime_error);
  }
}

TEST(InParallel, PassesItsCallersInterruptionToEachThread) {
  const std::function<bool()> never = [] { return false; };
  const InterruptWhen interruption(&never);
  std::latch all_at_work(3);
  in_parallel(3, 3, [&](auto, auto) {
    all_at_work.arrive_and_wait();
    EXPECT_EQ(InterruptWhen::condition(), &never);
  });
}

#ifdef __GLIBC__
// No thread can have a stack of this size. A limit on processes would not bind root.
[[noreturn]] void exit_with_visits_when_threads_are_refused() {
  in_parallel(2, 2, [](auto, auto) {});
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::size_t{1} << 60U);
  pthread_setattr_default_np(&attributes);
  std::atomic<int> visits = 0;
  in_parallel(40, 8, [&](auto /*index*/, std::size_t thread) { visits += thread < 2 ? 1 : 0; });
  std::_Exit(visits);
}

TEST(InParallel, GoesOnWithTheThreadsThatItHasWhenNoMoreCanStart) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exit_with_visits_when_threads_are_refused(), testing::ExitedWithCode(40), "");
}
#endif

}  // namespace
}  // namespace ctc
