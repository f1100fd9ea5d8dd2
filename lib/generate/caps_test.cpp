#include "generate/caps.h"

#include <gtest/gtest.h>

#include "base/input_error.h"

namespace ctc {
namespace {

TEST(Caps, AnAxisEndsAtItsCapAndTheLabelShrinksWithTheFrames) {
  const Extent cut = cut_to({{Measure::frames, 100}, {Measure::classes, 7}}, {{400, 3, 50}, 80});
  EXPECT_EQ(cut.shape, (Shape{100, 3, 7}));
  EXPECT_EQ(cut.label_length, 20);
}

TEST(Caps, TheLongestAxisGivesWayForAProduct) {
  const Extent cut = cut_to({{Measure::elements, 20'000}}, {{10, 4, 5000}, 3});
  EXPECT_EQ(cut.shape.frames * cut.shape.batch, 40);
  EXPECT_LE(cut.shape.classes, 500);
  EXPECT_GT(cut.shape.classes, 400);
}

TEST(Caps, TheLeastCapsThatParseCanBeMet) {
  const Caps caps{parse_cap("cells=10"), parse_cap("elements=4"), parse_cap("total_frames=2")};
  EXPECT_TRUE(allows(caps, cut_to(caps, {{900, 33, 29}, 901})));
}

TEST(Caps, TextNamesAMeasureAndAWholeNumber) {
  EXPECT_EQ(to_text(Caps{parse_cap("cells=5e9"), parse_cap("batch=4")}),
            "batch=4 cells=5000000000");
  for (const char* bad : {"cells", "cell=100", "cells=", "cells=9", "batch=1.5", "batch=-1",
                          "batch=nan", "batch=inf", "batch=4x"})
    EXPECT_THROW(static_cast<void>(parse_cap(bad)), InputError) << bad;
}

}  // namespace
}  // namespace ctc
