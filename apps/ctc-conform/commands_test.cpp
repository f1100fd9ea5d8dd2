#include <cmath>

#include "test_program.h"

namespace ctc {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

TEST_F(Program, BadFileIsNamedAndTheOthersStillRun) {
  const std::string bad = write_case("a.json", R"("blank": 1)");
  write_case("b.json");
  const Finished finished =
      run({"run", folder_.path(), "missing.json", "-b", "cpu", "--json", "-"});
  EXPECT_EQ(finished.status, 2);
  EXPECT_THAT(finished.err,
              AllOf(HasSubstr("error: " + bad + ": /labels/0/0: label 1 is the blank\nhelp: "),
                    HasSubstr("error: missing.json: cannot read")));
  EXPECT_EQ(finished.json()["summary"]["pass"], 1);
  EXPECT_EQ(finished.json()["errors"].size(), 2);
}

TEST_F(Program, BadUsageIsStatusTwo) {
  const std::string file = write_case("a.json");
  const std::vector<std::pair<std::vector<std::string>, const char*>> rows{
      {{"frobnicate"}, "no command"},
      {{"eval"}, "required"},
      {{"run", file, "--frobnicate"}, "--frobnicate"},
      {{"run", file, "-b", "libtorh"}, R"(did you mean "libtorch"?)"},
      {{"run", file, "--set", "dtype"}, "FIELD=VALUE"},
      {{"run", file, "--set", "dtype=int8"}, R"(--set dtype=int8: "int8" is not one of)"},
      {{"run", file, "--set", "cudnn=true", "--set", "cudnn=false"}, "already set"},
      {{"run", file, "--require", "devise=cuda"}, R"(did you mean "device"?)"},
      {{"run", file, "--timeout", "0"}, "above 0"},
      {{"run", file, "--known", file}, "there is no field"},
      {{"run", file, "--json", "/no/such/folder/a.json"}, "cannot write"},
      {{"run", file, "--json", file}, "would be lost"},
  };
  for (const auto& [arguments, message] : rows) {
    const Finished finished = run(arguments);
    EXPECT_EQ(finished.status, 2) << message;
    EXPECT_THAT(finished.err, HasSubstr(message));
    EXPECT_EQ(finished.out, "");
  }
}

TEST_F(Program, SetPinsAFieldOfTheMatrix) {
  const std::string file = write_case("a.json", R"("call": {"dtype": ["float32", "float16"]})");
  const Json results =
      run({"run", "-b", "cpu", file, "--set", "dtype=float64", "--json", "-"}).json()["results"];
  ASSERT_EQ(results.size(), 1);
  EXPECT_EQ(results[0]["call"], (Json{{"dtype", "float64"}}));
}

TEST_F(Program, RequireCountsOnlyCallsThatRan) {
  const std::string file = write_case("a.json", R"("call": {"device": ["cpu", "cuda"]})");
  EXPECT_EQ(run({"run", file, "-b", "cpu", "--require", "device=cpu", "--require", "dtype=float32"})
                .status,
            0);
  const Finished finished = run({"run", file, "-b", "cpu", "--require", "device=cuda"});
  EXPECT_EQ(finished.status, 3);
  EXPECT_THAT(finished.err, HasSubstr("--require device=cuda: no such call ran"));
}

TEST_F(Program, NothingRanIsStatusThree) {
  EXPECT_EQ(run({"run", write_case("a.json"), "-b", "cpu", "--set", "device=mps"}).status, 3);
}

TEST_F(Program, MissingBackendIsSkippedUnlessItIsNamed) {
  use_only_worker(kPrograms + "/ctc-conform-worker-cpu");
  const std::string file = write_case("a.json");
  const Finished by_default = run({"run", file});
  EXPECT_EQ(by_default.status, 0);
  EXPECT_THAT(by_default.out,
              HasSubstr("libtorch       not tested          this build has no LibTorch"));
  EXPECT_EQ(run({"run", file, "-b", "cpu", "-b", "libtorch"}).status, 3);
  EXPECT_THAT(run({"backends"}).out,
              AllOf(HasSubstr("infeasible loss  inf"), HasSubstr("libtorch cannot run"),
                    HasSubstr("-DCTC_LIBTORCH")));
  EXPECT_EQ(run({"backends", "-b", "libtorch"}).status, 3);
}

TEST_F(Program, FolderBringsItsKnownFindingsAndStaleOnesAreNamed) {
  const std::string file = write_case("suite/a.json");
  folder_.write("suite/known.json",
                R"({"findings": [{"id": "gone", "backend": "cpu", "versions": "*",
      "kind": "crash", "trigger": {"batch": 1}, "reason": "it was"}]})");
  EXPECT_THAT(run({"run", folder_.path() / "suite", "-b", "cpu"}).out,
              HasSubstr("stale: the trigger of the known finding gone"));
  EXPECT_THAT(run({"run", file, "-b", "cpu"}).out, Not(HasSubstr("stale")));
}

TEST_F(Program, ReportInTheFolderIsNotTakenForACase) {
  write_case("a.json");
  const std::string report = folder_.path() / "report.json";
  for (int round = 0; round < 2; ++round)
    EXPECT_EQ(run({"run", folder_.path(), "-b", "cpu", "--json", report}).status, 0);
  EXPECT_EQ(Json::parse(read_file(report))["summary"]["cases"], 1);
}

TEST_F(Program, CaseNameStaysText) {
  const std::string file = write_case("é \xFF.json", R"("name": "a\u001b[2J\npass {}")");
  EXPECT_THAT(run({"run", file, "-b", "cpu", "-v"}).out, HasSubstr(R"(a\x1b[2J\npass {})"));
  EXPECT_EQ(run({"run", file, "-b", "cpu", "--json", "-"}).json()["results"][0]["case"],
            "a\x1b[2J\npass {}");
}

TEST_F(Program, EvalWritesTheGradientInTheInputsLayout) {
  const std::string file = folder_.write(
      "a.json",
      R"({"logits": [[[0, 0], [0, 0]]], "layout": "NTC", "labels": [[]], "grad_output": [2]})");
  const Json answer = run({"eval", file, "--gradient", "--json", "-"}).json();
  EXPECT_DOUBLE_EQ(answer["loss"][0].get<double>(), std::log(4.0));
  EXPECT_EQ(answer["gradient"], Json::parse("[[[-1, 1], [-1, 1]]]"));
}

TEST_F(Program, EvalDiagnosesAnInvalidBatchAndExitsTwo) {
  const std::string file = write_case("a.json", R"("input_lengths": [3])");
  const Finished finished = run({"eval", file});
  EXPECT_EQ(finished.status, 2);
  EXPECT_THAT(finished.out,
              HasSubstr("sample 0: /input_lengths/0: input length 3 is out of range"));
  EXPECT_EQ(run({"eval", file, "--json", "-"}).json()["valid"], false);
}

}  // namespace
}  // namespace ctc
