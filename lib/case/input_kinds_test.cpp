#include "case/input_kinds.h"

#include <gmock/gmock.h>

#include <cmath>

#include "case/log_sum_exp.h"

namespace ctc {
namespace {

Problem frames_of_two(InputKind kind, const std::vector<double>& input, std::int64_t real_frames) {
  return {.kind = kind,
          .shape = {input.size() / 2, 1, 2},
          .input = input,
          .labels = {{}},
          .input_lengths = {real_frames}};
}

Problem log_probs_with_defect(double defect) {
  return frames_of_two(InputKind::log_probs, std::vector(2, std::log(0.5) + defect), 1);
}

TEST(InputKinds, InputIsRoundedToTheDtype) {
  EXPECT_THAT(as_received(frames_of_two(InputKind::logits, {0.1, 257}, 1), Dtype::bfloat16).input,
              testing::ElementsAre(0.10009765625, 256));
}

TEST(InputKinds, ProbsBecomeLogProbsThatTheDtypeHolds) {
  const Problem received =
      as_received(frames_of_two(InputKind::probs, {0.25, 0.75}, 1), Dtype::float32);
  EXPECT_EQ(received.kind, InputKind::log_probs);
  EXPECT_EQ(received.input[0], static_cast<float>(std::log(0.25)));
}

TEST(InputKinds, LogProbsPastTheLimitAreScores) {
  EXPECT_EQ(as_received(log_probs_with_defect(0.0009), Dtype::float32).kind, InputKind::log_probs);
  EXPECT_EQ(as_received(log_probs_with_defect(-0.0011), Dtype::float32).kind, InputKind::scores);
}

TEST(InputKinds, AHalfTypeIsAllowedItsRounding) {
  EXPECT_EQ(as_received(log_probs_with_defect(0.005), Dtype::bfloat16).kind, InputKind::log_probs);
  EXPECT_EQ(as_received(log_probs_with_defect(0.05), Dtype::bfloat16).kind, InputKind::scores);
}

TEST(InputKinds, OnlyWhatNeedsNoRoundingOrRenamingIsReceivedUnchanged) {
  EXPECT_TRUE(
      is_received_unchanged(frames_of_two(InputKind::logits, {0.5, kNan}, 1), Dtype::float32));
  EXPECT_FALSE(
      is_received_unchanged(frames_of_two(InputKind::logits, {0.5, 0.1}, 1), Dtype::float32));
  EXPECT_FALSE(
      is_received_unchanged(frames_of_two(InputKind::probs, {0.5, 0.5}, 1), Dtype::float64));
  EXPECT_TRUE(is_received_unchanged(log_probs_with_defect(0), Dtype::float64));
  EXPECT_FALSE(is_received_unchanged(log_probs_with_defect(1), Dtype::float64));
}

TEST(InputKinds, EveryPlaceInAFrameCountsInItsSum) {
  for (std::size_t size = 2; size <= 19; ++size) {
    for (std::size_t place = 0; place < size; ++place) {
      std::vector frame(size, 1000.0);
      frame[place] = -kInfinity;
      EXPECT_NEAR(log_sum_exp(frame).value(), 1000 + std::log(size - 1), 1e-12);
      for (const double spoiler : {kNan, kInfinity}) {
        frame[place] = spoiler;
        EXPECT_EQ(log_sum_exp(frame), std::nullopt);
      }
    }
    EXPECT_EQ(log_sum_exp(std::vector(size, -kInfinity)), std::nullopt);
  }
}

TEST(InputKinds, PaddedFramesHaveNoDefect) {
  const double half = std::log(0.5);
  const Problem problem = frames_of_two(InputKind::log_probs, {half + 1e-4, half + 1e-4, 9, 9}, 1);
  EXPECT_EQ(as_received(problem, Dtype::float64).kind, InputKind::log_probs);
  EXPECT_NEAR(summed_defect(problem, 0), 1e-4, 1e-15);
}

}  // namespace
}  // namespace ctc
