#include "base/parallel.h"

#include <gmock/gmock.h>

#include <atomic>
#include <stdexcept>
#include <vector>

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

}  // namespace
}  // namespace ctc
