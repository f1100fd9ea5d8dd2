// The cuDNN adapter and scripts/gpu-check, on the emulator and a fake cuDNN.

#include <cstdlib>

#include "ctc-conform/test_program.h"
#include "testing/scoped_variable.h"

namespace ctc {
namespace {

class OnFakeCudnn : public Program {
 protected:
  void SetUp() override {
    namespace fs = std::filesystem;
    if (std::string_view(FAKE_CUDNN).empty()) GTEST_SKIP() << "this build has no cuDNN headers";
    setenv("CTC_CONFORM_CUDNN", FAKE_CUDNN, 1);
    fs::create_directory(programs_);
    fs::create_directory_symlink(CTC_BINARY_DIR "/share", folder_.path() / "share");
    fs::copy_file(program_, programs_ / "ctc-conform");
    fs::create_symlink(CTC_BINARY_DIR "/tests/emulated-cudnn-worker",
                       programs_ / "ctc-conform-worker-cudnn");
    fs::create_symlink(CTC_BINARY_DIR "/tests/emulated-gpu-probe", programs_ / "gpu-probe");
    for (const auto& entry : fs::directory_iterator(kPrograms)) {
      if (const fs::path link = programs_ / entry.path().filename(); !fs::exists(link))
        fs::create_symlink(entry, link);
    }
    program_ = programs_ / "ctc-conform";
  }
  void TearDown() override { unsetenv("CTC_CONFORM_CUDNN"); }

  std::filesystem::path programs_ = folder_.path() / "bin";
};

TEST_F(OnFakeCudnn, FuzzingReachesBothEntryPointsAndAlgorithmsAndFindsNothing) {
  std::vector<std::string> flags{"--profile", "tiny",      "--timeout",
                                 "100",       "--require", "requires_grad=false"};
  for (const char* path : {"v8-deterministic", "v8-non-deterministic", "legacy-deterministic",
                           "legacy-non-deterministic"})
    flags.insert(flags.end(), {"--require", std::string("path=") + path});
  const Finished finished = fuzz("cudnn", 3000, flags);
  EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
  EXPECT_GT(finished.json()["summary"]["pass"], 1000);
}

TEST_F(OnFakeCudnn, AHandleThatCannotBeMadeIsASkip) {
  const ScopedVariable fails("FAKE_CUDNN_FAILS", "create");
  const Finished finished = run({"run", write_case("a.json"), "-b", "cudnn", "--json", "-"});
  EXPECT_EQ(finished.status, 3);
  EXPECT_EQ(finished.json()["results"][0]["status"], "skipped");
  EXPECT_THAT(finished.err, testing::HasSubstr("cudnnCreate returned CUDNN_STATUS_INTERNAL_ERROR"));
}

TEST_F(OnFakeCudnn, AFailedExecutionIsAMemoryError) {
  const ScopedVariable fails("FAKE_CUDNN_FAILS", "loss");
  const Json result =
      run({"run", write_case("a.json"), "-b", "cudnn", "--json", "-"}).json()["results"][0];
  ASSERT_EQ(result["findings"].size(), 1);
  EXPECT_EQ(result["findings"][0]["kind"], "memory-error");
}

// cuDNN would refuse a null descriptor, and the program would then not show the reported fault.
TEST_F(OnFakeCudnn, AReportsProgramDescribesTheGradientEvenForTheLossAlone) {
  const ScopedVariable fails("FAKE_CUDNN_FAILS", "loss");
  const std::filesystem::path bug = folder_.path() / "bug";
  const Finished finished = run({"report", write_case("a.json"), "-b", "cudnn", "--set",
                                 "requires_grad=false", "--confirm-time", "0", "--out", bug});
  ASSERT_EQ(finished.status, 1) << finished.err;
  EXPECT_THAT(read_file(bug / "repro.cpp"),
              testing::HasSubstr("loss.device, tensor, gradient_out"));
}

TEST_F(OnFakeCudnn, CallsOutsideItsDomainAreUnsupported) {
  for (const char* more :
       {R"("blank": 2)", R"("zero_infinity": true)", R"("call": {"dtype": "float64"})",
        R"("call": {"label_device": "cpu"})", R"("call": {"device": "cpu"})"}) {
    const Json result =
        run({"run", write_case("a.json", more), "-b", "cudnn", "--json", "-"}).json()["results"][0];
    EXPECT_EQ(result["status"], "unsupported") << more;
  }
  EXPECT_EQ(
      run({"run",
           write_case("a.json", R"("call": {"label_device": "cpu", "cudnn_entry": "legacy"})"),
           "-b", "cudnn"})
          .status,
      0);
}

// The rehearsal replaces the probes, and sets no call field for the timings.
TEST_F(OnFakeCudnn, GpuCheckProbesAndTimesAndSaysThatItWasEmulated) {
  const char* torch = std::getenv("CTC_CUDA_LIBTORCH");
  if (torch == nullptr) GTEST_SKIP() << "CTC_CUDA_LIBTORCH does not name a torch package";
  // The package is at lib/pythonX.Y/site-packages/torch in its environment.
  program_ = (std::filesystem::path(torch) / "../../../../bin/python").lexically_normal();
  const std::string out = folder_.path() / "gpu-check.json";
  const std::string script = CTC_SOURCE_DIR "/scripts/gpu/check.py";
  const Finished finished =
      run({"-B", script, "--programs", programs_, "--out", out, "--only=timing", "--only=sanitizer",
           "--only=cudnn-questions", "--only=pytorch-repeats"});
  // No sanitizer can watch the emulator, and a step that did not run is not a pass.
  EXPECT_EQ(finished.status, 3) << finished.err;
  const Json report = Json::parse(read_file(out));
  EXPECT_EQ(report["emulated"], true);
  const Json& steps = report["steps"];
  EXPECT_EQ(steps["sanitizer-memcheck"]["status"], "incomplete");
  EXPECT_EQ(steps["timing"]["benches"].size(), 5);
  for (const Json& bench : steps["timing"]["benches"])
    EXPECT_EQ(bench["shapes"][0]["seconds"].size(), 2) << bench;

  EXPECT_EQ(steps["pytorch-repeats"]["calls"]["int64"]["gradient_repeats"], true);

  std::map<std::string, Json> answers;
  for (const Json& answer : steps["cudnn-questions"]["answers"])
    answers[answer["question"]] = answer;
  EXPECT_NEAR(answers["empty-label-458"]["samples"][1]["cost"].get<double>(), 460.517, 1e-3);
  EXPECT_EQ(answers["2-padded-frames"]["samples"][1]["padded_frames"]["unwritten"], 12);
  EXPECT_EQ(answers["1-infeasible-by-repeats"]["samples"][1]["right_cost"], "inf");
  EXPECT_THAT(answers["4-label-of-256"]["raised"].get<std::string>(),
              testing::HasSubstr("NOT_SUPPORTED"));
}

}  // namespace
}  // namespace ctc
