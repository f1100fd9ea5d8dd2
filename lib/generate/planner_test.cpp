#include <gmock/gmock.h>

#include <set>

#include "generate/blueprint.h"

namespace ctc {
namespace {

// All that pairs_of reads, with no tensor.
Problem outline_of(const Blueprint& planned) {
  const Shape& shape = planned.extent.shape;
  const std::array<std::size_t, 3> blanks{0, 1, shape.classes - 1};
  return {
      .shape = shape,
      .labels = {Label(planned.extent.label_length)},
      .blank = static_cast<std::int64_t>(blanks.at(static_cast<std::size_t>(planned.style.blank)))};
}

std::vector<std::string> missed_pairs(const std::vector<Blueprint>& plan, const Caps& caps) {
  std::set<std::size_t> hit;
  for (const Blueprint& planned : plan) {
    for (const std::size_t id : pairs_of(outline_of(planned), planned.style)) hit.insert(id);
  }
  std::vector<std::string> missed;
  for (const FactorPair& pair : pairs_within(caps)) {
    if (!hit.contains(pair.id())) missed.push_back(pair.name());
  }
  return missed;
}

std::size_t largest(const std::vector<Blueprint>& plan, std::size_t (*size)(const Extent&)) {
  std::size_t most = 0;
  for (const Blueprint& planned : plan) most = std::max(most, size(planned.extent));
  return most;
}

std::size_t inputs(const Extent& extent) { return extent.shape.size(); }
std::size_t lattice(const Extent& extent) {
  return extent.shape.frames * extent.shape.batch * extent.label_length;
}

TEST(Planner, CoversEveryPairWithinItsCapsAndItsBudget) {
  for (const Caps& caps : {caps_of(Profile::standard), caps_of(Profile::tiny),
                           Caps{{Measure::label_length, 639}, {Measure::cells, 1U << 20U}}}) {
    for (const std::uint64_t seed : {0, 1, 2}) {
      const std::vector<Blueprint> plan = plan_round(seed, seed / 2, caps);
      EXPECT_THAT(missed_pairs(plan, caps), testing::IsEmpty());
      std::size_t work = 0;
      for (const Blueprint& planned : plan) {
        EXPECT_TRUE(allows(caps, planned.extent));
        work += work_of(planned.extent, planned.style.raggedness);
      }
      EXPECT_LT(work, 330'000'000);
    }
  }
}

TEST(Planner, DefaultHasRoomForEachTwoAxesToBeLarge) {
  std::vector<std::string> names;
  for (const FactorPair& pair : pairs_within(caps_of(Profile::standard)))
    names.push_back(pair.name());
  EXPECT_THAT(names, testing::IsSupersetOf({"T 4097+ with N 1025+", "T 4097+ with C 4097+",
                                            "T 4097+ with L 1025+", "N 1025+ with C 4097+",
                                            "N 1025+ with L 129-512", "N 33-128 with L 1025+",
                                            "C 4097+ with L 1025+"}));
  EXPECT_THAT(names, testing::Not(testing::Contains("T 9-64 with L 129-512")));
}

TEST(Planner, HasEachVocabularyInSmallAndLargeBatches) {
  const std::vector<Blueprint> plan = plan_round(7, 0, caps_of(Profile::standard));
  for (const std::size_t classes : {29, 32, 500, 1025, 5000}) {
    const auto has = [&](std::size_t frames, std::size_t batch, std::size_t label_length) {
      return std::ranges::any_of(plan, [&](const Blueprint& planned) {
        const auto& [shape, length] = planned.extent;
        return shape.classes == classes && shape.frames >= frames && shape.batch >= batch &&
               length >= label_length;
      });
    };
    EXPECT_TRUE(has(500, 4, 50)) << classes;
    EXPECT_TRUE(has(33, 33, 4)) << classes;
  }
}

TEST(Planner, ProductsPass2To24AndWhenAsked2To31) {
  const std::vector<Blueprint> usual = plan_round(1, 0, caps_of(Profile::large));
  const std::vector<Blueprint> asked =
      plan_round(1, 0, {{Measure::elements, 2'500'000'000}, {Measure::cells, 5'000'000'000}});
  for (const auto size : {inputs, lattice}) {
    EXPECT_GT(largest(usual, size), 1U << 24U);
    EXPECT_LT(largest(usual, size), 1U << 26U);
    EXPECT_GT(largest(asked, size), 1U << 31U);
  }
}

}  // namespace
}  // namespace ctc
