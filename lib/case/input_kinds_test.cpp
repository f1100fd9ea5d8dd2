#include "case/input_kinds.h"

#include <gmock/gmock.h>

#include <cmath>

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

TEST(InputKinds, PaddedFramesHaveNoDefect) {
  const double half = std::log(0.5);
  const Problem problem = frames_of_two(InputKind::log_probs, {half + 1e-4, half + 1e-4, 9, 9}, 1);
  EXPECT_EQ(as_received(problem, Dtype::float64).kind, InputKind::log_probs);
  EXPECT_NEAR(summed_defect(problem, 0), 1e-4, 1e-15);
}

}  // namespace
}  // namespace ctc
