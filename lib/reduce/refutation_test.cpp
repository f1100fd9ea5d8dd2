#include "reduce/refutation.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "case/synthetic.h"
#include "reduce/trigger_search.h"

namespace ctc {
namespace {

struct Fault {
  const char* name;
  bool (*shows)(const Problem& p, std::size_t n);
  const char* needs;  // A pattern, since the limit on a product is found only to within one step.
};

void PrintTo(const Fault& fault, std::ostream* out) { *out << fault.name; }

bool has_infeasible_sample(const Problem& p) {
  for (std::size_t n = 0; n < p.shape.batch; ++n) {
    if (frames_needed(p.labels[n]) > p.real_frames(n)) return true;
  }
  return false;
}

using P = const Problem&;
using N = std::size_t;
const auto kFaults = std::to_array<Fault>({
    {"Multiples", [](P p, N n) { return p.real_frames(n) > 0 && p.real_frames(n) % 20 == 0; },
     "Tn a multiple of 20"},
    {"OneLength", [](P p, N n) { return p.real_frames(n) == 32; }, "Tn = 32"},
    {"OddBatches", [](P p, N) { return p.shape.batch > 8 && p.shape.batch % 2 == 1; }, "N ≥ 9"},
    {"TwoAxes", [](P p, N n) { return p.real_frames(n) > 64 && p.labels[n].size() > 16; },
     "Tn ≥ 65 and L ≥ 17"},
    {"PaddedLength", [](P p, N) { return p.shape.frames >= 50; }, "T ≥ 50"},
    {"WidestLabel", [](P p, N) { return p.longest_label() >= 24; }, "a longest L ≥ 24"},
    {"Neighbour", [](P p, N) { return p.shape.batch >= 9 && has_infeasible_sample(p); },
     "an infeasible sample in the batch and N ≥ 9"},
    {"Elements", [](P p, N) { return p.shape.size() >= 4096; }, "T·N·C ≥ 40[0-9][0-9]"},
    {"Rows", [](P p, N) { return p.shape.frames * p.shape.batch >= 512; }, "T·N ≥ 5[01][0-9]"},
    {"EmptyLabel", [](P p, N n) { return p.labels[n].empty(); }, "L = 0"},
});

class Refutation : public testing::TestWithParam<Fault> {
 protected:
  // With every trait left to chance, so that the search must tell which ones matter.
  TestCall random_hit() {
    const auto up_to = [&](std::size_t most) { return random_() % (most + 1); };
    while (true) {
      Problem p = random_batch({1 + up_to(100), 1 + up_to(12), 3 + up_to(12)}, 0);
      p.blank = static_cast<std::int64_t>(up_to(1) * (p.shape.classes - 1));
      for (std::size_t n = 0; n < p.shape.batch; ++n) {
        p.input_lengths[n] -= static_cast<std::int64_t>(up_to(1) * up_to(p.shape.frames - 1));
        p.labels[n].resize(up_to(p.real_frames(n) / 2 + 1));
        for (std::int64_t& id : p.labels[n])
          id = static_cast<std::int64_t>(1 + up_to(p.shape.classes - 3));
      }
      if (culprit_in({p})) return p;
    }
  }

  static std::optional<Culprit> culprit_in(const Sequence& calls) {
    const Problem& p = calls.back().problem();
    Culprit culprit{.samples = 0};
    for (std::size_t n = 0; n < p.shape.batch; ++n) {
      if (GetParam().shows(p, n) && culprit.samples++ == 0) culprit.sample = n;
    }
    return culprit.sample ? std::optional(culprit) : std::nullopt;
  }

  [[nodiscard]] Scene scene_of(const TestCall& test, std::size_t sample) const {
    return Scene(test.reference(call_.dtype), call_, path_).at(sample);
  }

  // Nothing if the search says that it was cut short.
  std::optional<Trigger> trigger_from(const TestCall& hit, bool must_stop = false) {
    const Sequence shrunk = shrink({hit}, *culprit_in({hit}), culprit_in);
    const Scene scene = scene_of(shrunk.back(), *culprit_in(shrunk)->sample);
    const BackendInfo info{.devices = {"cpu"}};
    const CallFields pinned;
    const auto still_fails = [](const TestCall& test) { return culprit_in({test}); };
    Experiments experiments(shrunk.back(), scene, info, pinned, [&](const TestCall& test) {
      return still_fails(test) ? Effect::persists : Effect::passes;
    });
    Bug bug;
    find_trigger(experiments, bug);
    if (!refute(bug.trigger, experiments, still_fails, [&] { return must_stop; }))
      return std::nullopt;
    return bug.trigger;
  }

  std::mt19937_64 random_{14};
  Call call_;
  std::string path_;
};

TEST_P(Refutation, AnyHitLeadsToTheTrueTrigger) {
  for (int start = 0; start < 8; ++start)
    EXPECT_THAT(needs_text(trigger_from(random_hit()).value(), 0),
                testing::MatchesRegex(GetParam().needs));
}

TEST_P(Refutation, NoFreshCaseRefutesIt) {
  const Trigger trigger = trigger_from(random_hit()).value();
  for (int fresh = 0; fresh < 30; ++fresh) {
    const TestCall hit = random_hit();
    for (std::size_t n = 0; n < hit.problem().shape.batch; ++n)
      ASSERT_TRUE(!GetParam().shows(hit.problem(), n) || meets(scene_of(hit, n), trigger));
  }
}

TEST_P(Refutation, SaysWhenItWasStopped) {
  EXPECT_EQ(trigger_from(random_hit(), /*must_stop=*/true), std::nullopt);
}

INSTANTIATE_TEST_SUITE_P(Faults, Refutation, testing::ValuesIn(kFaults),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace ctc
