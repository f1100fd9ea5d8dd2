#include "reduce/trigger_search.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "case/synthetic.h"

namespace ctc {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;

using Shows = std::function<bool(const Problem&, const Call&)>;

TestCall uniform(std::size_t frames, std::size_t classes, const Label& label,
                 CallFields fields = {}) {
  Problem problem = random_batch({frames, 1, classes}, 0, 0);
  problem.labels = {label};
  return {problem, std::move(fields)};
}

// Experiments on a shrunk case, for a bug that shows where `shows` says so.
class Triggers : public testing::Test {
 protected:
  std::string sentence(const TestCall& shrunk, const Shows& shows,
                       Effect otherwise = Effect::passes) {
    const Call call = resolve_call(shrunk.fields);
    const std::string path;
    const Scene scene = Scene(shrunk.reference(call.dtype), call, path).at(0);
    const BackendInfo info{.devices = {"cpu"},
                           .conventions = {.offered = {{"dtype", {"float64"}}}}};
    const CallFields pinned;
    Experiments experiments(shrunk, scene, info, pinned, [&](const TestCall& test) {
      ++calls_;
      return shows(test.problem(), resolve_call(test.fields)) ? Effect::persists : otherwise;
    });
    Bug bug{.facts = {{"invalid", "none"}}};
    find_trigger(experiments, bug);
    for (const Neighbour& neighbour : experiments.neighbours())
      neighbours_[neighbour.change] = neighbour.works;
    calls_ = 0;
    static_cast<void>(experiments.neighbours());
    return bug.sentence();
  }

  std::map<std::string, bool> neighbours_;
  int calls_ = 0;
};

TEST_F(Triggers, AClassThatNothingUsesIsNamed) {
  EXPECT_THAT(sentence(uniform(1, 3, {}),
                       [](const Problem& p, const Call&) { return p.shape.classes > 2; }),
              HasSubstr("needs C ≥ 3;"));
}

TEST_F(Triggers, RepeatIsToldFromADuplicate) {
  EXPECT_EQ(sentence(uniform(3, 2, {1, 1}),
                     [](const Problem& p, const Call&) { return count_repeats(p.labels[0]) > 0; }),
            "needs Tn ≥ 3, L ≥ 2 and a repeated label; not dtype, the blank's index or batch size");
  EXPECT_THAT(sentence(uniform(3, 2, {1, 1}),
                       [](const Problem& p, const Call&) {
                         return std::ranges::count(p.labels[0], p.labels[0].at(0)) > 1;
                       }),
              HasSubstr("a class twice in a label"));
}

TEST_F(Triggers, OneSampleIsNoConditionWhereItIsTheLackOfPadding) {
  const auto none_padded = [](const Problem& p, const Call&) {
    return std::ranges::count(p.input_lengths, p.shape.frames) == std::ssize(p.input_lengths);
  };
  EXPECT_EQ(sentence(uniform(1, 1, {}), none_padded),
            "needs every Tn = T; not dtype, batch size or the label");
  EXPECT_THAT(neighbours_, Contains(Pair("with a frame of padding", true)));
  EXPECT_THAT(neighbours_, Contains(Pair("with 2 more frames", false)));
}

TEST_F(Triggers, FieldIsAConditionOnlyIfAnotherValueCuresTheBug) {
  EXPECT_THAT(
      sentence(uniform(1, 1, {}, {{"dtype", "float64"}}),
               [](const Problem&, const Call& call) { return call.dtype == Dtype::float64; }),
      testing::StartsWith("needs dtype = float64; not"));
  EXPECT_THAT(neighbours_, Contains(Pair("with dtype=float32", true)));
}

TEST_F(Triggers, EmptyLabelIsAnUpperLimit) {
  EXPECT_THAT(sentence(uniform(1, 1, {}),
                       [](const Problem& p, const Call&) { return p.labels[0].empty(); }),
              testing::StartsWith("needs L = 0;"));
}

TEST_F(Triggers, CureMustSurviveNoise) {
  // In one class more, only uniform logits hide it.
  const auto shows = [](const Problem& p, const Call&) {
    return p.shape.classes == 1 || std::ranges::max(p.input) != std::ranges::min(p.input);
  };
  EXPECT_THAT(sentence(uniform(1, 1, {}), shows), Not(HasSubstr("C ")));
}

TEST_F(Triggers, CallThatDidNotRunIsEvidenceOfNothing) {
  EXPECT_EQ(
      sentence(
          uniform(1, 1, {}), [](const Problem&, const Call&) { return false; }, Effect::unknown),
      "needs nothing special");
  EXPECT_THAT(neighbours_, testing::IsEmpty());
}

TEST_F(Triggers, EachExperimentIsMadeOnce) {
  sentence(uniform(3, 4, {1, 2}), [](const Problem&, const Call&) { return true; });
  EXPECT_EQ(calls_, 0);
}

TEST_F(Triggers, NeighboursThatFailAlikeAreListedOnlyIfTheyRuleOutRoundingOrSize) {
  sentence(uniform(3, 4, {1, 2}), [](const Problem&, const Call&) { return true; });
  EXPECT_THAT(neighbours_, testing::UnorderedElementsAre(
                               Pair("with 2 more frames", false), Pair("with dtype=float64", false),
                               Pair(testing::StartsWith("with one more label"), false)));
}

}  // namespace
}  // namespace ctc
