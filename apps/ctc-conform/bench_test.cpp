// What `bench` reports, and what it refuses to time. No test here depends on how long anything
// takes.

#include "test_program.h"

namespace ctc {
namespace {

class Bench : public Program {
 protected:
  Finished bench(std::vector<std::string> flags) {
    flags.insert(flags.begin(), {"bench", "--time", "0.01", "--json", "-"});
    return run(flags);
  }
};

TEST_F(Bench, GivesEachBackendsMedianBetweenItsQuartiles) {
  const Finished finished = bench({"-b", "cpu", "-b", kExamplePlugin, "--shape", "9,3,5,2"});
  ASSERT_EQ(finished.status, 0) << finished.err;
  const Json row = finished.json()["shapes"].at(0);
  EXPECT_THAT((std::vector<int>{row["frames"], row["label_length"], row["classes"], row["batch"]}),
              testing::ElementsAre(9, 3, 5, 2));
  for (const std::string& backend : {std::string("cpu"), kExamplePlugin}) {
    const Json& details = row["backends"].at(backend);
    EXPECT_GT(details["quartiles"][0], 0);
    EXPECT_LE(details["quartiles"][0], row["seconds"].at(backend));
    EXPECT_GE(details["quartiles"][1], row["seconds"].at(backend));
    EXPECT_GE(details["samples"], 5);
  }
}

TEST_F(Bench, DoesNotTimeAWrongResult) {
  const std::string wrong = "selftest:skip-over-repeat";
  const Finished finished = bench({"-b", wrong, "-b", "cpu", "--shape", "12,4,2,2"});
  EXPECT_EQ(finished.status, 1);
  const Json row = finished.json()["shapes"].at(0);
  EXPECT_FALSE(row["seconds"].contains(wrong));
  EXPECT_EQ(row["backends"][wrong]["status"], "diverged");
  EXPECT_TRUE(row["seconds"].contains("cpu"));
}

TEST_F(Bench, ExitsWith3IfNothingRan) {
  EXPECT_EQ(bench({"-b", "cpu", "--set", "api=module", "--shape", "9,3,5,2"}).status, 3);
}

TEST_F(Bench, RefusesABadShape) {
  for (const char* shape : {"9,3,5", "9,3,5,2,1", "9,3,1,2", "2,3,5,2", "9,-3,5,2", "9,3,5,x", "",
                            "4000000000,3,4000000000,2"}) {
    const Finished finished = bench({"--shape", shape});
    EXPECT_EQ(finished.status, 2) << shape;
    EXPECT_THAT(finished.err, testing::HasSubstr("--shape"));
  }
}

TEST_F(Bench, SaysWhichVectorTargetsThereAre) {
  program_ = "/usr/bin/env";
  const Finished finished =
      run({"CTC_CONFORM_VECTOR_TARGET=abacus", kPrograms + "/ctc-conform", "bench"});
  EXPECT_EQ(finished.status, 2);
  EXPECT_THAT(finished.err, testing::HasSubstr("no vector target abacus"));
}

}  // namespace
}  // namespace ctc
