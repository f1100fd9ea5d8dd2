#include "contract/suiting.h"

#include <gmock/gmock.h>

namespace ctc {
namespace {

using testing::ElementsAre;

Problem two_frames_of_three_classes() {
  return {.shape = {2, 1, 3}, .input = {0, 1, 2, 3, 4, 5}, .labels = {{2}}, .input_lengths = {1}};
}

TEST(Suiting, MovesTheBlankAndRenamesTheLabelThatWasThere) {
  const Problem moved = suited(two_frames_of_three_classes(), {.blank = OnlyBlank::last}).value();
  EXPECT_EQ(moved.blank, 2);
  EXPECT_THAT(moved.labels, ElementsAre(ElementsAre(0)));
  EXPECT_THAT(moved.input, ElementsAre(2, 1, 0, 5, 4, 3));
  EXPECT_FALSE(suited(moved, {.blank = OnlyBlank::last}));
  EXPECT_FALSE(suited(two_frames_of_three_classes(), {.blank = OnlyBlank::first}));
}

TEST(Suiting, FillsOnlyPaddedFrames) {
  const Problem filled = suited(two_frames_of_three_classes(), {.frame_pad_value = 9}).value();
  EXPECT_THAT(filled.input, ElementsAre(0, 1, 2, 9, 9, 9));
  EXPECT_FALSE(suited(filled, {.frame_pad_value = 9}));
}

TEST(Suiting, AnyPartOfAGradientComesBackInTheCasesOrder) {
  const ReturnedValues gradient =
      in_own_order(ReturnedValues({2, 1, 0, 5, 4, 3}), two_frames_of_three_classes(),
                   {.blank = OnlyBlank::last});
  std::vector<double> spare;
  for (std::size_t first = 0; first < 6; ++first) {
    for (std::size_t count = 1; first + count <= 6; ++count) {
      const std::span<const double> part = gradient.part(first, count, spare);
      for (std::size_t i = 0; i < count; ++i) EXPECT_EQ(part[i], first + i);
    }
  }
}

}  // namespace
}  // namespace ctc
