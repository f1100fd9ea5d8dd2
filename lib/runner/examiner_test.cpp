#include "runner/examiner.h"

#include <gmock/gmock.h>

#include "base/scratch_folder.h"
#include "case/synthetic.h"
#include "runner/case_runner.h"
#include "runner/test_worker.h"

namespace ctc {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

Case case_with(const std::vector<Misdeed>& misdeeds) {
  Case the_case{.name = "case", .problem = random_batch({6, 2, 4}, 2), .calls = {}};
  for (const Misdeed misdeed : misdeeds) {
    // Widths differ so that no call is dropped as a repeat.
    the_case.calls.push_back({{"pad_value", static_cast<std::int64_t>(misdeed)},
                              {"label_width", 2 + std::ssize(the_case.calls)}});
  }
  return the_case;
}

class Examining : public testing::Test {
 protected:
  // Each result as "case status: kind phase message; …".
  std::vector<std::string> run(const Case& the_case, unsigned threads = 1) {
    if (!examiner_) examiner_.emplace(BackendSpec{"test", command_}, rules_);
    std::vector<std::string> lines;
    for (const Result& result : CaseRunner(the_case, {}, threads).run(*examiner_)) {
      std::string& line = lines.emplace_back(result.case_name + " " + name_of(result.status));
      for (const Finding& finding : result.verdict.findings) {
        line += ": " + name_of(finding.kind) + " " + name_of(finding.phase) + " " + finding.message;
      }
    }
    return lines;
  }

  // The calls before and after must still pass.
  void expect_finding(Misdeed misdeed, const std::string& start) {
    EXPECT_THAT(run(case_with({Misdeed::none, misdeed, Misdeed::none})),
                ElementsAre("case pass", StartsWith("case diverged: " + start), "case pass"));
  }

  std::vector<std::string> command_{kTestWorker};
  Rules rules_;
  std::optional<Examiner> examiner_;
};

TEST_F(Examining, DeathIsAFindingWithItsPhaseAndLastWords) {
  expect_finding(Misdeed::abort_in_backward,
                 "crash backward the worker was killed by SIGABRT; its last output: last words");
  expect_finding(Misdeed::be_killed, "crash forward the worker was killed by SIGKILL");
  expect_finding(Misdeed::exit_quietly, "crash forward the worker exited with status 0");
  expect_finding(Misdeed::die_leaving_a_chatty_child,
                 "crash forward the worker was killed by SIGABRT");
}

TEST_F(Examining, HangIsATimeoutHoweverMuchTheWorkerPrints) {
  rules_.patience = {Seconds(1)};
  expect_finding(Misdeed::hang, "timeout forward the worker gave no answer in 1 s");
  expect_finding(Misdeed::flood_output, "timeout forward");
}

TEST_F(Examining, BrokenProtocolIsAFinding) {
  expect_finding(Misdeed::send_nonsense, "crash forward the worker sent a malformed message");
  expect_finding(Misdeed::flood_socket, "crash forward the worker sent a malformed message");
}

TEST_F(Examining, WorkerCannotTakeAwayTheSharedMemory) {
  EXPECT_THAT(run(case_with({Misdeed::shrink_memory})), ElementsAre("case pass"));
}

TEST_F(Examining, StrayAndMissingWritesAreMemoryErrors) {
  expect_finding(Misdeed::overrun_gradient,
                 "memory-error forward the backend wrote past the end of the gradient buffer");
  expect_finding(Misdeed::add_zero_before_loss,
                 "memory-error forward the backend wrote before the start of the loss buffer");
  expect_finding(Misdeed::change_labels,
                 "memory-error forward the backend changed the labels buffer");
  expect_finding(
      Misdeed::skip_gradient,
      "memory-error backward sample 0, frame 0, class 0: the gradient was never written");
}

TEST_F(Examining, PromisedRepeatabilityIsChecked) {
  expect_finding(Misdeed::vary_last_bit, "nondeterministic forward");
}

TEST_F(Examining, SampleThatIsRightAloneIsInconsistent) {
  EXPECT_THAT(run(case_with({Misdeed::mix_samples})),
              ElementsAre(AllOf(HasSubstr("wrong-loss"),
                                HasSubstr("inconsistent forward sample 0 is right on its own"))));
}

TEST_F(Examining, CrashIsNotBlamedOnACaseThatAFreshWorkerSurvives) {
  EXPECT_THAT(run(case_with({Misdeed::doom_later_calls})),
              ElementsAre(StartsWith("(worker) diverged: crash forward after 1 earlier call"),
                          "case pass"));
}

TEST_F(Examining, WrongResultThatAFreshWorkerGetsRightIsInconsistent) {
  EXPECT_THAT(run(case_with({Misdeed::spoil_later_calls, Misdeed::none})).back(),
              StartsWith("case diverged: inconsistent forward a fresh worker gets it right"));
}

TEST_F(Examining, InvalidCallCannotHarmALaterOne) {
  Case invalid = case_with({Misdeed::doom_later_calls});
  invalid.problem.labels[0][0] = 99;
  EXPECT_THAT(run(invalid), ElementsAre("case pass"));
  EXPECT_THAT(run(case_with({Misdeed::none})), ElementsAre("case pass"));
}

TEST_F(Examining, PredecessorsRunFirstInAWorkerOfTheCasesOwn) {
  Case later = case_with({Misdeed::none});
  later.preceded_by = {case_with({Misdeed::spoil_later_calls})};
  EXPECT_THAT(run(later), ElementsAre(StartsWith("case diverged: inconsistent forward")));
  later.preceded_by = {case_with({Misdeed::doom_later_calls})};
  EXPECT_THAT(run(later), ElementsAre(StartsWith("case diverged: crash")));
  later.preceded_by = {case_with({Misdeed::be_killed})};
  EXPECT_THAT(run(later), ElementsAre(HasSubstr("preceding call 1 made the worker unusable")));
  EXPECT_THAT(run(case_with({Misdeed::none})), ElementsAre("case pass"));
}

TEST_F(Examining, ManyCallsAndALargeOneShareAWorker) {
  EXPECT_THAT(run(case_with(std::vector(2000, Misdeed::none))), testing::Each("case pass"));
  Case large = case_with({Misdeed::none, Misdeed::none});
  large.problem = random_batch({100, 8, 2000}, 2);
  EXPECT_THAT(run(large), ElementsAre("case pass", "case pass"));
}

TEST_F(Examining, LargeBatchHasEveryCheck) {
  const auto on_large_batch = [&](Misdeed misdeed) {
    Case large = case_with({misdeed});
    large.problem = random_batch({8, 128, 4096}, 2);
    return run(large, 3).at(0);
  };
  EXPECT_EQ(on_large_batch(Misdeed::none), "case pass");
  EXPECT_THAT(on_large_batch(Misdeed::change_last_input), HasSubstr("changed the input buffer"));
  EXPECT_THAT(on_large_batch(Misdeed::skip_last_element),
              HasSubstr("sample 127, frame 7, class 4095: the gradient was never written"));
}

TEST_F(Examining, LargeGradientOutlastsTheNextCallAndItsWorker) {
  std::optional<WorkerPool> pool(std::in_place, BackendSpec{"test", command_}, rules_.patience);
  Problem problem = random_batch({1, 1, 1U << 22U}, 0, 0);
  const std::array requests{Request{&problem}};
  const Outcome first = pool->run_some(requests).at(0);
  problem.grad_output = {2};
  const Outcome second = pool->run_some(requests).at(0);
  pool.reset();
  std::vector<double> spare;
  EXPECT_EQ(first.gradient.part(77, 1, spare)[0], 0x1p-22);
  EXPECT_EQ(second.gradient.part(77, 1, spare)[0], 0x1p-21);
}

TEST_F(Examining, WorkerThatNeverStartsIsSkippedWithItsOutput) {
  command_ = {"sh", "-c", "echo no such library >&2; exit 127"};
  EXPECT_THAT(run(case_with({Misdeed::none})), ElementsAre("case skipped"));
  EXPECT_THAT(examiner_->testbed().backend().problem,
              HasSubstr("status 127; its last output: no such library"));
}

TEST_F(Examining, WorkerKilledOnceWhileStartingIsAFinding) {
  const ScratchFolder folder;
  command_ = {"sh", "-c", R"(mkdir "$0/first" && kill -9 $$; exec "$1")", folder.path(),
              kTestWorker};
  EXPECT_THAT(run(case_with({Misdeed::none})),
              ElementsAre(StartsWith("(worker) diverged: crash forward while it was starting"),
                          "case pass"));
}

TEST_F(Examining, ForkServerThatNamesAStrangerIsDoneWithout) {
  command_ = {"python3", "-c", R"(
import os, socket, struct, subprocess, sys
if socket.socket(fileno=os.dup(3)).type != socket.SOCK_SEQPACKET:
    os.execv(sys.argv[1], sys.argv[1:])
stranger = subprocess.Popen(["sleep", "600"])
for number in stranger.pid, 0:
    os.write(3, struct.pack("i", number))
stranger.wait())",
              kTestWorker};
  EXPECT_THAT(run(case_with({Misdeed::be_killed, Misdeed::none})),
              ElementsAre(StartsWith("case diverged: crash forward the worker"), "case pass"));
}

}  // namespace
}  // namespace ctc
