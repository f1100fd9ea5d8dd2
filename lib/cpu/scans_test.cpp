#include "cpu/scans.h"

#include <gmock/gmock.h>

#include <vector>

#include "case/problem.h"
#include "testing/vector_targets.h"

namespace ctc {
namespace {

// Runs `check(size, place)` for each place in frames of up to a few vectors.
template <class Check>
void at_every_place(Check check) {
  on_every_vector_target([&] {
    for (std::size_t size = 2; size <= 19; ++size) {
      for (std::size_t place = 0; place < size; ++place) check(size, place);
    }
  });
}

TEST(Scans, FindTheExtremesAnywhereAndPassOverAMask) {
  at_every_place([](std::size_t size, std::size_t place) {
    std::vector values(size, 1.0);
    values[place] = 3;
    EXPECT_EQ(find_extremes(values).high, 3);
    values[place] = -3;
    values[(place + 1) % size] = -kInfinity;
    EXPECT_EQ(find_extremes(values).low, -3);
  });
}

TEST(Scans, TellAFramesMaskAndSoftmaxAsAPlainLoopDoes) {
  at_every_place([](std::size_t size, std::size_t place) {
    for (const double usual : {1.0, -kInfinity}) {
      for (const double odd : {2.0, kNan, kInfinity, -kInfinity}) {
        std::vector values(size, usual);
        values[place] = odd;
        EXPECT_EQ(scan_frame(values).has_mask, has_mask(values));
        EXPECT_EQ(scan_frame(values).has_softmax, has_softmax(values));
      }
    }
  });
}

TEST(Scans, FindAnErrorAnywhereEvenBesideOneThatIsNotFinite) {
  at_every_place([](std::size_t size, std::size_t place) {
    const std::vector right(size, 0.5);
    for (const double neighbour : {-1.0, kNan, kInfinity, -kInfinity}) {
      std::vector values(size, -1.0);
      values[place] = -1.25;
      values[(place + 1) % size] = neighbour;
      LargestError largest;
      take_errors(values, right.data(), -2, largest);
      take_errors(right, right.data(), 1, largest);
      EXPECT_EQ(largest.finite, 0.25);
      EXPECT_EQ(largest.all_finite, neighbour == -1);
    }
  });
}

TEST(Scans, WeighAnErrorAnywhereByItsElementAndPassOverTheMasked) {
  at_every_place([](std::size_t size, std::size_t place) {
    const std::vector right(size, 0.125);
    std::vector values(size, -0.25);
    std::vector mask(size, 1.0);
    values[place] = -1;
    values[(place + 1) % size] = 8;
    mask[(place + 1) % size] = 0;
    const MaskedScan scan = scan_masked(values, right.data(), mask.data(), -2, 0.25);
    const auto others = static_cast<double>(size - 2);
    EXPECT_EQ(scan.excess, 1);
    EXPECT_EQ(scan.total, 7 - others / 4);
    EXPECT_EQ(scan.mass, (others + 1) / 8);
    EXPECT_EQ(scan.squares, (others + 1) / 64);
    EXPECT_EQ(scan.cross, (-1 - others / 4) / 8);
  });
}

}  // namespace
}  // namespace ctc
