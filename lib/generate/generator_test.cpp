#include "generate/generator.h"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <set>

#include "case/case_reader.h"
#include "case/case_writer.h"
#include "case/validity.h"

namespace ctc {
namespace {

std::string text_of(const TestCall& test) {
  return compact_json(case_json({.name = "a", .problem = test.problem(), .calls = {test.fields}}));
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
    const Shape shape = generator.generate(index).problem().shape;
    ASSERT_TRUE(shape.frames <= 8 && shape.batch <= 2 && shape.classes <= 5) << index;
  }
}

TEST(Generator, OpeningTakesEachAxisPast1024ForLittleWork) {
  ASSERT_EQ(opening().size(), kOpeningCases);
  const Generator generator(1, Profile::standard);
  std::set<Measure> long_axes;
  std::size_t cells = 0;
  for (std::uint64_t index = 0; index < 100; ++index) {
    const TestCall test = generator.generate(index);
    for (const Measure axis :
         {Measure::frames, Measure::batch, Measure::classes, Measure::label_length}) {
      if (extent_of(test.problem()).measure(axis) > 1024) long_axes.insert(axis);
    }
    cells += test.problem().cells();
  }
  EXPECT_EQ(long_axes.size(), 4);
  EXPECT_LT(cells, 4'000'000);
}

TEST(Generator, ValidCasesKeepWithinTheCapsAndReachThem) {
  const Caps caps{
      {Measure::label_length, 39}, {Measure::total_frames, 256}, {Measure::cells, 9000}};
  for (const Profile profile : {Profile::standard, Profile::large}) {
    const Generator generator(3, profile, {}, caps);
    std::size_t longest = 0;
    for (std::uint64_t index = 0; index < 3000; ++index) {
      const Extent extent = extent_of(generator.generate(index).problem());
      ASSERT_TRUE(is_invalid_index(index) || allows(caps, extent)) << index;
      longest = std::max(longest, extent.label_length);
    }
    EXPECT_GE(longest, profile == Profile::standard ? 39 : 33);
  }
}

TEST(Generator, EveryPlannedCaseHasAnIndexInEachRound) {
  for (const auto& [profile, round] :
       {std::pair{Profile::standard, 30'000U}, std::pair{Profile::large, 2000U}}) {
    const Generator generator(4, profile);
    for (const std::uint64_t number : {0, 1}) {
      std::size_t planned = 0;
      for (std::uint64_t index = number * round; index < (number + 1) * round; ++index) {
        const std::optional<Blueprint> design = generator.designed(index);
        planned += design && design->purpose != Purpose::lesson ? 1 : 0;
      }
      EXPECT_EQ(planned, plan_round(4, number, generator.caps()).size());
    }
  }
}

// The frames in which a sample's favourite is not the blank.
std::vector<std::size_t> spikes_in(const Problem& problem, std::size_t sample) {
  std::vector<std::size_t> frames;
  for (std::size_t t = 0; t < problem.real_frames(sample); ++t) {
    const std::span<const double> frame = problem.frame(t, sample);
    if (std::ranges::max_element(frame) - frame.begin() != problem.blank) frames.push_back(t);
  }
  return frames;
}

TEST(Generator, SpeechLiesWhereItsFamilySaysAndHasASmallLoss) {
  const Generator generator(1, Profile::standard);
  int checked = 0;
  for (std::uint64_t index = 0; index < kOpeningCases; ++index) {
    const auto [test, style] = generator.make(index);
    if (style->family != Family::early_speech && style->family != Family::late_speech) continue;
    const std::size_t last = test.problem().shape.batch - 1;
    const std::size_t frames = test.problem().real_frames(last);
    const std::vector<std::size_t> spikes = spikes_in(test.problem(), last);
    const double middle =
        static_cast<double>(spikes.at(spikes.size() / 2)) / static_cast<double>(frames);
    EXPECT_LT(style->family == Family::early_speech ? middle : 1 - middle, 0.35) << index;
    // Normal logits cost about ln 29 = 3.4 a frame.
    EXPECT_LT(test.reference(Dtype::float32).losses()[last], 0.5 * static_cast<double>(frames));
    ++checked;
  }
  EXPECT_EQ(checked, 3);
}

TEST(Generator, OnlyTheAppointedCasesAreInvalidAndEachBreaksOneRule) {
  const Generator generator(2, Profile::standard);
  std::set<Rule> rules;
  for (std::uint64_t index = 0; index < 5000; ++index) {
    const TestCall test = generator.generate(index);
    std::set<Rule> broken;
    for (const Violation& violation : find_violations(test.problem(), resolve_call(test.fields)))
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

TEST(Generator, LabelsAndTheirRowsKeepWithinADeclaredWidth) {
  const BackendInfo info{.conventions = {.largest = {{"label_width", 16}, {"input_length", 50}}}};
  EXPECT_EQ(to_text(caps_named(info.conventions.largest)), "frames=50 label_length=16");
  EXPECT_EQ(to_text(fit_to_backend({{"label_width", 303}}, info, {})), "label_width=16");
}

TEST(Generator, MetaStaysOutOfCampaignsOnAGpu) {
  const BackendInfo info{.devices = {"cpu", "meta", "cuda"}};
  const CallFields wishes{{"device", kAnyAccelerator}, {"label_device", "meta"}};
  EXPECT_EQ(to_text(fit_to_backend(wishes, info, {})), "device=cuda");
  EXPECT_EQ(to_text(fit_to_backend(wishes, info, {{"device", "cuda:0"}})), "device=cuda:0");
  EXPECT_EQ(to_text(fit_to_backend(wishes, info, {{"device", "cpu"}})),
            "device=cpu label_device=meta");
}

TEST(Generator, SendsFewOverlongLabelsToABackendThatFaultsOnThem) {
  const Generator generator(1, Profile::tiny);
  const auto overlong = [&](const BackendInfo& info) {
    int count = 0;
    for (std::uint64_t index = 0; index < 3000; ++index) {
      const Problem problem = generator.fit(generator.make(index), index, info, {}).test.problem();
      count += static_cast<int>(!is_invalid_index(index) && problem.shape.batch > 0 &&
                                problem.labels[0].size() > problem.real_frames(0));
    }
    return count;
  };
  const int few = overlong({.faults_on_overlong_labels = true});
  EXPECT_GT(few, 0);
  EXPECT_LT(20 * few, overlong({}));
}

TEST(Generator, HasOneThinCasePastTheLimitOfAGridWhereItsCapAllows) {
  const auto count_past_limit = [](const Caps& caps) {
    const Generator generator(1, Profile::standard, {}, caps);
    int count = 0;
    for (std::uint64_t index = 0; index < 200; ++index)
      count +=
          extent_of(generator.generate(index).problem()).measure(Measure::total_frames) > 65'535;
    return count;
  };
  EXPECT_EQ(count_past_limit({{Measure::total_frames, 64}}), 0);
  EXPECT_EQ(count_past_limit({{Measure::total_frames, 64}, {Measure::thin_frames, 1 << 17}}), 1);
}

}  // namespace
}  // namespace ctc
