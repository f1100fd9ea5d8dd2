#include "fuzz/merge_findings.h"

#include <gtest/gtest.h>

namespace ctc {
namespace {

// A wrong loss whose shrunk case has these facts, which its trigger needs at least.
Result wrong_loss_needing(const std::map<std::string, std::int64_t>& needs,
                          std::size_t first_case) {
  Result result{.status = Status::diverged, .discovery = {{.count = 10, .first_case = first_case}}};
  result.discovery->facts = {{"blank", 0}, {"repeats", 0}, {"batch", 1}};
  for (const auto& [name, least] : needs) {
    result.case_name += name + ",";
    result.discovery->trigger[name].min = least;
    result.discovery->facts[name] = least;
  }
  result.verdict.findings = {{.signature = result.case_name}};
  return result;
}

TEST(MergeFindings, OneSignatureKeepsItsEarliestCaseAndTheWiderTrigger) {
  Result early = wrong_loss_needing({{"batch", 65}}, 3);
  early.file = "early";
  early.discovery->sentence = "needs N ≥ 65; not dtype";
  const std::vector<Result> merged =
      merge_findings({wrong_loss_needing({{"batch", 17}}, 9), early});
  ASSERT_EQ(merged.size(), 1);
  EXPECT_EQ(merged[0].file, "early");
  EXPECT_EQ(merged[0].discovery->count, 20);
  EXPECT_EQ(merged[0].discovery->sentence, "needs N ≥ 17; not dtype");
}

TEST(MergeFindings, OneSignatureKeepsTheValuesOfBothTriggers) {
  std::vector findings(2, wrong_loss_needing({}, 0));
  findings[0].discovery->trigger["dtype"].values = {"float16"};
  findings[1].discovery->trigger["dtype"].values = {"bfloat16", "float16"};
  EXPECT_EQ(merge_findings(findings).at(0).discovery->trigger.at("dtype").values,
            (std::vector<FieldValue>{"float16", "bfloat16"}));
}

TEST(MergeFindings, ABroadFaultAccountsForANarrowOneWhicheverCameFirst) {
  for (const std::size_t broad_at : {1, 9}) {
    const std::vector<Result> merged =
        merge_findings({wrong_loss_needing({{"repeats", 1}, {"blank", 1}}, 5),
                        wrong_loss_needing({{"repeats", 1}}, broad_at)});
    ASSERT_EQ(merged.size(), 1);
    EXPECT_EQ(merged[0].case_name, "repeats,");
    EXPECT_EQ(merged[0].discovery->count, 20);
    EXPECT_EQ(merged[0].discovery->first_case, std::min<std::size_t>(broad_at, 5));
  }
}

TEST(MergeFindings, OtherTriggersAndOtherSymptomsStayApart) {
  Result raises = wrong_loss_needing({{"repeats", 1}}, 7);
  raises.verdict.findings[0].kind = Kind::rejects_valid;
  EXPECT_EQ(merge_findings({wrong_loss_needing({{"repeats", 1}}, 1),
                            wrong_loss_needing({{"blank", 1}}, 2), raises})
                .size(),
            3);
}

}  // namespace
}  // namespace ctc
