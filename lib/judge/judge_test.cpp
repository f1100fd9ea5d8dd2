#include "judge/judge.h"

#include "contract/device_error.h"
#include "testing/judge_bench.h"

namespace ctc {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// Sample 0 is infeasible. Sample 1 has two padded frames.
Problem mixed_batch() {
  Problem problem = random_batch({5, 2, 4}, 2);
  problem.input_lengths = {1, 3};
  return problem;
}

TEST(Judge, InfeasibleSampleIsHeldToTheConvention) {
  Bench bench(mixed_batch());
  bench.gradient(0, 0, 0) = kNan;
  EXPECT_THAT(bench.findings(), IsEmpty());
  EXPECT_EQ(bench.assess().verdict.unjudged.gradient_elements, 20);
  bench.outcome.loss[0] = 100'003;
  EXPECT_THAT(bench.findings(), ElementsAre("wrong-loss forward"));
  bench.conventions().infeasible_loss = 1e5;
  bench.conventions().infeasible_slack = 10;
  EXPECT_THAT(bench.findings(), IsEmpty());
}

TEST(Judge, ZeroInfinityMustClearLossAndGradient) {
  Problem problem = mixed_batch();
  problem.zero_infinity = true;
  Bench bench(problem);
  EXPECT_THAT(bench.findings(), IsEmpty());
  bench.outcome.loss[0] = kInfinity;
  bench.gradient(0, 0, 0) = 1e-9;
  EXPECT_THAT(bench.findings(), ElementsAre("non-finite forward", "wrong-gradient backward"));
}

TEST(Judge, PaddedFramesGetZeroUnlessDeclaredUnwritten) {
  Bench bench(mixed_batch());
  bench.gradient(4, 1, 0) = 1e-20;
  EXPECT_THAT(bench.findings(), ElementsAre("wrong-gradient backward"));
  bench.gradient(4, 1, 0) = unwritten_value();
  EXPECT_THAT(bench.findings(), ElementsAre("memory-error backward"));
  bench.conventions().writes_padded_frames = false;
  EXPECT_THAT(bench.findings(), IsEmpty());
}

TEST(Judge, OnlyThePaddedFrameThatHoldsNanIsExcused) {
  Problem problem = mixed_batch();
  problem.frame(4, 1)[2] = kNan;
  Bench bench(problem);
  bench.gradient(4, 1, 0) = kNan;
  EXPECT_THAT(bench.findings(), IsEmpty());
  bench.gradient(3, 1, 0) = kNan;
  EXPECT_THAT(bench.findings(), ElementsAre("non-finite backward"));
}

TEST(Judge, NeighboursOfASampleWithNanAreJudged) {
  Problem problem = random_batch({5, 2, 4}, 2);
  problem.frame(0, 0)[0] = kNan;
  Bench bench(problem);
  EXPECT_THAT(bench.findings(), IsEmpty());
  EXPECT_EQ(bench.assess().verdict.unjudged.losses, 1);
  bench.outcome.loss[1] = kNan;
  EXPECT_THAT(bench.findings(), ElementsAre("non-finite forward"));
}

TEST(Judge, BatchWithNanMayBeDeclinedButNotHalfway) {
  Problem problem = random_batch({5, 2, 4}, 2);
  problem.frame(0, 0)[0] = kNan;
  Bench bench(problem);
  bench.raise(Phase::backward, "no");
  EXPECT_THAT(bench.findings(), ElementsAre("rejects-valid backward"));
  bench.raise(Phase::forward, "no");
  EXPECT_EQ(bench.assess().status, Status::unsupported);
}

TEST(Judge, InfinityIsRightOnlyForALossThatOverflows) {
  for (const double gap : {1e38, 3e38}) {
    Bench bench(one_sample({{0, -gap}, {-gap, 0}, {0, -gap}}, {1, 1}));
    bench.outcome.loss[0] = kInfinity;
    EXPECT_EQ(bench.assess().status, gap > 2e38 ? Status::pass : Status::diverged);
  }
}

TEST(Judge, LargerLossIsRightOnlyWhereALogProbOverflows) {
  for (const Reduction reduction : {Reduction::none, Reduction::mean}) {
    for (const double peak : {32.0, -128.0}) {
      // With the higher peak, float16 loses the best path, and the next costs about 100,000.
      Problem problem = one_sample({{-40000, -65504, peak}, {0, -60000, -60000}}, {1});
      problem.reduction = reduction;
      Bench bench(problem, Dtype::float16);
      EXPECT_EQ(bench.outcome.loss[0] > 99'000, peak > 0);
      EXPECT_NE(bench.assess().status, Status::diverged);
      bench.outcome.loss[0] = 100'000;
      EXPECT_EQ(bench.assess().status == Status::diverged, peak < 0);
      bench.outcome.loss[0] = 65'000;
      EXPECT_EQ(bench.assess().status, Status::diverged);
    }
  }
}

TEST(Judge, NanIsExcusedOnlyWhereScoresAddUpToPlusInfinity) {
  for (const Reduction reduction : {Reduction::none, Reduction::sum}) {
    for (const double score : {3e38, 1e38, -3e38}) {
      Problem problem = one_sample({{score}, {score}}, {});
      problem.kind = InputKind::scores;
      problem.reduction = reduction;
      Bench bench(problem);
      bench.outcome.loss[0] = kNan;
      EXPECT_EQ(bench.assess().status, score > 2e38 ? Status::pass : Status::diverged) << score;
    }
  }
}

TEST(Judge, MeanWithTheWrongDivisorFails) {
  Problem problem = random_batch({9, 3, 4}, 2);
  problem.reduction = Reduction::mean;
  Bench bench(problem);
  EXPECT_THAT(bench.findings(), IsEmpty());
  bench.outcome.loss[0] *= 2;
  EXPECT_THAT(bench.findings(), ElementsAre("wrong-loss forward"));
}

TEST(Judge, BoundScalesWithTheUpstreamGradient) {
  Problem problem = random_batch({9, 3, 4}, 2);
  problem.grad_output = {0, -1e-12, 1e12};
  for (std::size_t n = 0; n < 3; ++n) {
    Bench bench(problem);
    EXPECT_THAT(bench.findings(), IsEmpty());
    bench.gradient(1, n, 1) += 1e-30 + 0.005 * problem.grad_output[n];
    EXPECT_THAT(bench.findings(), ElementsAre("wrong-gradient backward")) << n;
  }
}

TEST(Judge, NearlyNormalisedLogProbsMayBeUsedAsGiven) {
  Problem problem = one_sample({{std::log(0.5) + 5e-4, std::log(0.5) + 5e-4}}, {1});
  problem.kind = InputKind::log_probs;
  Bench bench(problem);
  bench.outcome.loss[0] -= 5e-4;
  EXPECT_THAT(bench.findings(), IsEmpty());
  bench.outcome.loss[0] -= 1e-3;
  EXPECT_THAT(bench.findings(), ElementsAre("wrong-loss forward"));
}

TEST(Judge, NegativeLossFailsOnlyWhenStrict) {
  Bench bench(one_sample({{0, 17}, {0, 17}}, {1}));
  bench.outcome.loss[0] = -8.3e-8;
  EXPECT_THAT(bench.findings(), ElementsAre("imprecise forward"));
  EXPECT_EQ(bench.assess().status, Status::pass);
  bench.policy.strict = true;
  EXPECT_EQ(bench.assess().status, Status::diverged);
}

TEST(Judge, ForwardIsJudgedEvenWhenBackwardRaises) {
  Bench bench(random_batch({4, 1, 3}, 1));
  bench.outcome.loss[0] += 1;
  bench.raise(Phase::backward, "no");
  EXPECT_THAT(bench.findings(), ElementsAre("wrong-loss forward", "rejects-valid backward"));
}

TEST(Judge, MixedPlacementMayRaiseAnErrorAboutPlacement) {
  Bench bench(random_batch({4, 1, 3}, 1));
  bench.raise(Phase::forward, "got torch.CPUIntType");
  EXPECT_THAT(bench.findings(), ElementsAre("rejects-valid forward"));
  bench.fields["label_device"] = "meta";
  EXPECT_THAT(bench.findings(), IsEmpty());
  bench.raise(Phase::forward, "bad metadata");
  EXPECT_THAT(bench.findings(), ElementsAre("wrong-placement forward"));
}

// Ends the call as a worker does after that error.
void raise_on_device(Bench& bench, const std::string& error) {
  bench.raise(Phase::forward, "CUDA error: " + error);
  note_device_error(bench.outcome.reply);
  bench.outcome.memory_faults = bench.outcome.reply.memory_faults;
}

TEST(Judge, ADevicesMemoryFaultIsAMemoryErrorOnAnyCallThatIsJudged) {
  Bench bench(random_batch({4, 1, 3}, 2));
  raise_on_device(bench, "an illegal memory access was encountered");
  EXPECT_THAT(bench.findings(), ElementsAre("memory-error forward"));
  bench.fields["label_device"] = "cuda";
  EXPECT_THAT(bench.findings(), ElementsAre("memory-error forward"));
  bench.fields["label_width"] = 1;
  EXPECT_THAT(bench.findings(), ElementsAre("memory-error forward"));
  bench.conventions().trusts_caller = true;
  EXPECT_THAT(bench.findings(), IsEmpty());
}

TEST(Judge, ADeviceSideAssertionMayRejectOnlyAnInvalidCall) {
  Bench bench(random_batch({4, 1, 3}, 2));
  raise_on_device(bench, "device-side assert triggered");
  bench.fields["label_device"] = "cuda";
  EXPECT_THAT(bench.findings(), ElementsAre("rejects-valid forward"));
  bench.fields["label_width"] = 1;
  EXPECT_EQ(bench.assess().status, Status::pass);
}

TEST(Judge, OutputsMustComeBackAsDeclared) {
  Bench bench(random_batch({4, 1, 3}, 1));
  bench.outcome.reply.loss->dtype = "float64";
  bench.outcome.reply.gradient->device = "cuda:0";
  EXPECT_THAT(bench.findings(), ElementsAre("wrong-placement forward", "wrong-placement backward"));
  bench.outcome.reply.loss = {"float32", "cpu", {2}};
  bench.outcome.reply.gradient.reset();
  EXPECT_THAT(bench.findings(), ElementsAre("wrong-placement forward", "wrong-placement backward"));
}

TEST(Judge, InvalidCallMustBeRejectedUnlessTheCallerIsTrusted) {
  Bench bench(random_batch({4, 1, 3}, 2));
  bench.fields["label_width"] = 1;
  EXPECT_THAT(bench.findings(), ElementsAre("accepts-invalid forward"));
  bench.conventions().trusts_caller = true;
  EXPECT_THAT(bench.findings(), IsEmpty());
  bench.conventions().trusts_caller = false;
  bench.raise(Phase::forward, "too narrow");
  EXPECT_EQ(bench.assess().status, Status::pass);
}

TEST(Judge, WrongSamplesShareOneFindingThatShowsTheWorst) {
  Bench bench(random_batch({4, 3, 3}, 1));
  bench.outcome.loss = {100, 300, 200};
  const Result result = bench.assess();
  ASSERT_EQ(result.verdict.findings.size(), 1);
  EXPECT_EQ(result.verdict.findings[0].where.sample, 1);
  EXPECT_EQ(result.verdict.findings[0].samples, 3);
}

TEST(Judge, SampleThatIsWrongInRealAndPaddedFramesCountsOnce) {
  Problem problem = random_batch({4, 2, 3}, 1);
  problem.input_lengths = {4, 3};
  Bench bench(problem);
  bench.gradient(0, 0, 0) = 300;
  bench.gradient(0, 1, 0) = 200;
  bench.gradient(3, 1, 0) = 100;
  const Result result = bench.assess();
  ASSERT_EQ(result.verdict.findings.size(), 1);
  EXPECT_EQ(result.verdict.findings[0].elements, 3);
  EXPECT_EQ(result.verdict.findings[0].samples, 2);
}

TEST(Judge, MpfrDecidesOnlyWhenAFloat64BackendDisagrees) {
  for (const Dtype dtype : {Dtype::float32, Dtype::float64}) {
    Bench bench(random_batch({4, 2, 3}, 1), dtype);
    bench.outcome.loss[1] += 1;
    EXPECT_EQ(bench.assess().status, Status::diverged);
    EXPECT_TRUE(bench.reference.consult_mpfr(0));
    EXPECT_EQ(bench.reference.consult_mpfr(1), dtype == Dtype::float32);
  }
}

TEST(Judge, InterruptedWorkLeavesNoHalfAnswer) {
  const Problem problem = random_batch({200, 1, 3}, 50);
  Bench bench(problem);
  const Precision& precision = bench.conventions().precision(Dtype::float32);
  {
    const std::function<bool()> always = [] { return true; };
    const InterruptWhen interruption(&always);
    EXPECT_THROW(bench.reference.consult_mpfr(0), Interrupted);
    EXPECT_THROW(static_cast<void>(bench.reference.witness(0, precision)), Interrupted);
    EXPECT_EQ(Bench(random_batch({4, 2, 3}, 1)).assess().status, Status::pass);
  }
  EXPECT_FALSE(bench.reference.is_from_mpfr(0));
  EXPECT_EQ(bench.reference.witness(0, precision).log_error,
            Bench(problem).reference.witness(0, precision).log_error);
}

TEST(Judge, MpfrDecidesOneSampleOfMany) {
  for (const Reduction reduction : {Reduction::none, Reduction::sum}) {
    Problem problem = random_batch({4, 3, 3}, 1);
    problem.input_lengths = {4, 2, 3};
    problem.reduction = reduction;
    Bench bench(problem, Dtype::float64);
    for (double& loss : bench.outcome.loss) loss += 1;
    EXPECT_EQ(bench.assess().status, Status::diverged);
    for (std::size_t n = 0; n < 3; ++n) EXPECT_EQ(bench.reference.is_from_mpfr(n), n == 1);
  }
}

TEST(Judge, RepeatMustMatchToTheLastBit) {
  Bench bench(mixed_batch());
  bench.gradient(0, 0, 0) = kNan;
  Outcome first = bench.outcome;
  first.gradient = ReturnedValues(bench.returned);
  EXPECT_FALSE(judge_repeat(bench.reference.problem(), first, bench.outcome));
  bench.gradient(2, 1, 3) = std::nextafter(bench.gradient(2, 1, 3), 9);
  EXPECT_EQ(judge_repeat(bench.reference.problem(), first, bench.outcome).value().where.describe(),
            "sample 1, frame 2, class 3");
}

}  // namespace
}  // namespace ctc
