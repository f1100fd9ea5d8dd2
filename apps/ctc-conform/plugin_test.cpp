// Plugins built as a user would: the example, with a fault edited into its source.

#include "test_program.h"

namespace ctc {
namespace {

using testing::HasSubstr;

class Plugin : public Program {
 protected:
  // The backend's name.
  std::string example_with(const std::vector<std::pair<std::string, std::string>>& edits) {
    const std::string home = CTC_SOURCE_DIR "/lib/backends/plugin";
    std::string source = read_file(home + "/example.c");
    for (const auto& [from, to] : edits) source.replace(source.find(from), from.size(), to);
    const std::string library = folder_.path() / "my plugin.so";
    const ChildProcess compiler({CTC_C_COMPILER, "-shared", "-fPIC", "-O2", "-I", home,
                                 folder_.write("mine.c", source), "-o", library, "-lm"},
                                {});
    EXPECT_EQ(compiler.wait(std::chrono::minutes(2)).value().code, 0);
    return "plugin:" + library;
  }
};

TEST_F(Plugin, ExamplePassesTheSuite) {
  const Finished finished = run({"run", kCases, "-b", kExamplePlugin, "--require", "path=host"});
  EXPECT_EQ(finished.status, 0) << finished.out;
}

TEST_F(Plugin, TwoFaultsAreTwoFindingsThatReplay) {
  const std::string backend =
      example_with({{"class_of(s, state) != class_of(s, state - 2)", "state % 2 == 1"},
                    {".blank = blank", ".blank = batch > 16 ? 0 : blank"}});
  const Json results = fuzz(backend, 3000).json()["results"];
  ASSERT_EQ(results.size(), 2) << results.dump(1);
  EXPECT_EQ(results[0]["findings"][0]["signature"],
            "plugin:my plugin.so/host/wrong-loss/forward/repeats");
  EXPECT_THAT(results[1]["trigger_text"].get<std::string>(), HasSubstr("N ≥ 17"));
  for (const Json& result : results)
    EXPECT_EQ(run({"run", result["file"], "-b", backend}).status, 1);
}

TEST_F(Plugin, FaultOfTheTwentiethCallIsSavedWithNineteenBeforeIt) {
  const std::string backend =
      example_with({{"  return CTC_CONFORM_OK;",
                     "static int calls; if (++calls >= 20) loss[0] += 1000; return 0;"}});
  const Json result =
      fuzz(backend, 3000, {"--stop-at-first", "--jobs", "1"}).json()["results"].at(0);
  EXPECT_EQ(Json::parse(read_file(result["file"].get<std::string>()))["preceded_by"].size(), 19);
  EXPECT_THAT(run({"run", result["file"], "-b", backend}).out, HasSubstr("inconsistent"));
}

TEST_F(Plugin, TwoWithOneFileNameKeepTheirOwnFindings) {
  const std::string first = example_with({{"*= upstream", "*= 1"}});
  const std::string copy =
      folder_.write("other/my plugin.so", read_file(folder_.path() / "my plugin.so"));
  const Json results = fuzz(first, 100, {"-b", "plugin:" + copy}).json()["results"];
  ASSERT_EQ(results.size(), 2);
  EXPECT_NE(results[0]["file"], results[1]["file"]);
}

TEST_F(Plugin, DeclaredConventionsAreHonoured) {
  const std::pair<std::string, std::string> unchecked{" || id == blank", ""};
  const std::string file = kCases + "/invalid/label-is-blank.json";
  EXPECT_EQ(run({"run", file, "-b", example_with({unchecked})}).status, 1);
  EXPECT_EQ(
      run({"run", file, "-b", example_with({unchecked, {"repeatable = 1", "trusts_caller = 1"}})})
          .status,
      0);
}

TEST_F(Plugin, StatusTwoIsUnsupportedAndNoFinding) {
  const Finished finished =
      fuzz(example_with({{"alpha == NULL", "alpha == NULL || s.states > 9"}}), 500);
  EXPECT_EQ(finished.status, 0);
  EXPECT_GT(finished.json()["summary"]["unsupported"], 50);
}

TEST_F(Plugin, OneThatCannotBeLoadedIsStatusThreeWithTheCause) {
  const Finished missing = fuzz("plugin:missing.so", 10);
  EXPECT_EQ(missing.status, 3);
  EXPECT_THAT(missing.err, HasSubstr("missing.so: cannot open shared object file"));
  const Finished misnamed = fuzz(example_with({{"int ctc_conform_loss_f32", "int other"}}), 10);
  EXPECT_EQ(misnamed.status, 3);
  EXPECT_THAT(misnamed.err, HasSubstr("no symbol ctc_conform_loss_f32"));
}

}  // namespace
}  // namespace ctc
