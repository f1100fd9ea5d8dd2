// What a user with no GPU gets.

#include "ctc-conform/test_program.h"
#include "cuda/driver.h"

namespace ctc {
namespace {

using testing::HasSubstr;

TEST_F(Program, GpuBackendsExit3WithTheReason) {
  if (count_gpus().count > 0) GTEST_SKIP() << "this machine has a GPU";
  for (const char* backend : {"cuda", "cudnn"}) {
    const Finished finished = run({"run", write_case("a.json"), "-b", backend, "--json", "-"});
    EXPECT_EQ(finished.status, 3);
    EXPECT_THAT(finished.err, HasSubstr("no GPU"));
    EXPECT_EQ(finished.json()["results"][0]["status"], "skipped");
  }
}

TEST_F(Program, EvalSaysWherePyTorchWouldSendTheBatch) {
  const std::string file = write_case(
      "a.json",
      R"("call": {"label_form": "concatenated", "length_dtype": "int32", "label_dtype": ["int32", "int64"]})");
  EXPECT_THAT(run({"eval", file}).out, HasSubstr("torch>=2.5: cudnn-v8"));
  const Json dispatch = run({"eval", file, "--json", "-"}).json()["dispatch"];
  ASSERT_EQ(dispatch.size(), 3);
  EXPECT_EQ(dispatch[0]["versions"], "<2.5");
  EXPECT_EQ(dispatch[1]["path"], "cudnn-v8");
  EXPECT_EQ(dispatch[2]["versions"], "*");
  EXPECT_EQ(dispatch[2]["why"], "not cuDNN, since the labels are not int32");
}

TEST_F(Program, TheWorkerBuiltOnCudaLibTorchRunsOnTheCpu) {
  const std::string worker = CTC_BINARY_DIR "/tests/cuda-libtorch-worker";
  if (!std::filesystem::exists(worker)) GTEST_SKIP() << "CTC_CUDA_LIBTORCH is not set";
  use_only_worker(worker);
  const Finished finished =
      run({"run", write_case("a.json", R"("call": {"device": ["cpu", "cuda"]})"), "-b", "cpu",
           "--json", "-"});
  const Json results = finished.json()["results"];
  EXPECT_EQ(results[0]["status"], "pass");
  EXPECT_EQ(results[1]["status"], count_gpus().count > 0 ? "pass" : "skipped");
}

}  // namespace
}  // namespace ctc
