#include "reduce/corners.h"

#include <gmock/gmock.h>

#include "testing/problems.h"

namespace ctc {
namespace {

using testing::ElementsAre;

Problem lifted(const Problem& smallest, bool (*fails)(const Problem&)) {
  return out_of_corners(smallest, {}, [&](const TestCall& test) { return fails(test.problem()); })
      .problem();
}

TEST(Corners, MaskedLogitIsShownBesideALabelThatIsNotCertain) {
  const Problem problem =
      lifted(one_sample({{0, -kInfinity}}, {}), [](const Problem& p) { return has_mask(p.input); });
  EXPECT_THAT(problem.input, ElementsAre(0, 0, -kInfinity));
  EXPECT_THAT(problem.labels, ElementsAre(Label{1}));
}

TEST(Corners, OneThatTheFaultNeedsIsTheOnlyOneKept) {
  const Problem problem =
      lifted(one_sample({{0}}, {}), [](const Problem& p) { return p.labels[0].empty(); });
  EXPECT_EQ(problem.shape, (Shape{1, 1, 2}));
}

TEST(Corners, InfeasibleSampleGetsAFrame) {
  Problem smallest = one_sample({{0, 0}}, {1});
  smallest.input_lengths = {0};
  const Problem problem = lifted(
      smallest, [](const Problem& p) { return frames_needed(p.labels[0]) > p.real_frames(0); });
  EXPECT_THAT(problem.input_lengths, ElementsAre(1));
  EXPECT_EQ(problem.longest_label(), 2U);
}

TEST(Corners, OrdinaryCaseCostsNoCall) {
  const Problem problem = lifted(one_sample({{0, 0}}, {1}), [](const Problem&) {
    ADD_FAILURE();
    return true;
  });
  EXPECT_EQ(problem.shape, (Shape{1, 1, 2}));
}

}  // namespace
}  // namespace ctc
