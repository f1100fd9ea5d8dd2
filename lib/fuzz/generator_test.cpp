#include "fuzz/generator.h"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <set>

#include "case/case_reader.h"
#include "case/case_writer.h"
#include "case/validity.h"
#include "fuzz/gen.h"
#include "fuzz/plan.h"

namespace ctc {
namespace {

std::string text_of(const Specimen& specimen) {
  return compact_json(
      case_json({.name = "a", .problem = specimen.problem, .calls = {specimen.fields}}));
}

TEST(Generator, ACaseDependsOnTheSeedAndItsIndexAlone) {
  const Generator used(5, Profile::tiny);
  for (std::uint64_t index = 0; index < 50; ++index) static_cast<void>(used.generate(index));
  EXPECT_EQ(text_of(used.generate(7)), text_of(Generator(5, Profile::tiny).generate(7)));
  EXPECT_NE(text_of(used.generate(7)), text_of(Generator(6, Profile::tiny).generate(7)));
}

TEST(Generator, EveryCaseSurvivesBeingSaved) {
  const Generator generator(1, Profile::tiny);
  for (std::uint64_t index = 0; index < 1300; ++index) {
    const std::string text = text_of(generator.generate(index));
    const Case read = parse_case(text, "a.json");
    ASSERT_EQ(text_of({read.problem, read.calls.at(0)}), text);
  }
}

TEST(Generator, TinyKeepsToItsLimitsEvenWithALargeSuite) {
  const Generator generator(1, Profile::tiny,
                            {read_case(CTC_SOURCE_DIR "/cases/calls/wide-padding.json")});
  for (std::uint64_t index = 0; index < 10'000; ++index) {
    const Shape shape = generator.generate(index).problem.shape;
    ASSERT_TRUE(shape.frames <= 8 && shape.batch <= 2 && shape.classes <= 5) << index;
  }
}

TEST(Generator, DefaultTakesEachAxisPast1024InItsFirstCases) {
  for (const std::uint64_t seed : {1, 2, 3}) {
    const Generator generator(seed, Profile::standard);
    std::set<std::size_t> long_axes;
    for (std::uint64_t index = 0; index < 2048; index += 256) {
      const Problem problem = generator.generate(index).problem;
      const std::array lengths{problem.longest_label(), problem.shape.frames, problem.shape.batch,
                               problem.shape.classes};
      long_axes.insert(
          std::ranges::find_if(lengths, [](std::size_t length) { return length > 1024; }) -
          lengths.begin());
    }
    EXPECT_THAT(long_axes, testing::IsSupersetOf({0, 1, 2, 3}));
  }
}

TEST(Generator, LargeReachesTwentyThousandFrames) {
  bool reached = false;
  for (std::uint64_t index = 0; index < 200; ++index) {
    Draw draw(1, index);
    reached = reached || draw_extent(draw, Profile::large, index).shape.frames == 20'000;
  }
  EXPECT_TRUE(reached);
}

TEST(Generator, OnlyTheAppointedCasesAreInvalidAndEachBreaksOneRule) {
  const Generator generator(2, Profile::standard);
  std::set<Rule> rules;
  for (std::uint64_t index = 0; index < 5000; ++index) {
    const Specimen specimen = generator.generate(index);
    std::set<Rule> broken;
    for (const Violation& violation :
         find_violations(specimen.problem, resolve_call(specimen.fields)))
      broken.insert(violation.rule);
    ASSERT_EQ(broken.size(), is_invalid_index(index) ? 1 : 0) << index;
    rules.merge(broken);
  }
  EXPECT_EQ(rules.size(), all_names<Rule>().size());
}

TEST(Generator, InvalidCasesAreCapped) {
  std::size_t count = 0;
  for (std::uint64_t index = 0; index < 3'000'000; ++index)
    count += is_invalid_index(index) ? 1 : 0;
  EXPECT_EQ(count, 1000);
}

TEST(Generator, CallsKeepToWhatABackendOffers) {
  BackendInfo info{.devices = {"cpu", "meta", "xpu"}};
  info.conventions.offered = {{"dtype", {"float64"}}, {"label_form", {"concatenated"}}};
  const CallFields wishes{{"dtype", "float16"},    {"device", kAnyAccelerator},
                          {"label_device", "cpu"}, {"label_form", "concatenated"},
                          {"pad_value", 7},        {"label_dtype", "int64"}};
  EXPECT_EQ(to_text(fit_to_backend(wishes, info, {{"api", "module"}})),
            "label_form=concatenated device=xpu label_device=cpu api=module");
}

TEST(Shard, EachCaseIsInExactlyOne) {
  for (std::uint64_t index = 0; index < 1000; ++index) {
    const std::array shards{Shard{1, 3}, Shard{2, 3}, Shard{3, 3}};
    ASSERT_EQ(std::ranges::count_if(shards, [&](const Shard& shard) { return shard.has(index); }),
              1);
  }
}

}  // namespace
}  // namespace ctc
