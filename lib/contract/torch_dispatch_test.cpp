#include "contract/torch_dispatch.h"

#include <gmock/gmock.h>

#include "case/call_fields.h"

namespace ctc {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// By default the batch of k2-fsa/icefall#1485, with everything as int32 on the GPU.
class TorchDispatch : public testing::Test {
 protected:
  Dispatch predict(CallFields fields = {}, const std::string& version = "2.14.1+cu130") {
    fields.insert({{"device", "cuda"},
                   {"label_form", "concatenated"},
                   {"label_dtype", "int32"},
                   {"length_dtype", "int32"}});
    return predict_dispatch(problem_, resolve_call(fields), torch_era(version));
  }

  void set_lengths(std::size_t frames, std::size_t label_length) {
    problem_.shape.frames = frames;
    problem_.input_lengths = {static_cast<std::int64_t>(frames)};
    problem_.labels = {{}};
    while (problem_.labels[0].size() < label_length)
      problem_.labels[0].push_back(1 + std::ssize(problem_.labels[0]) % 2);
  }

  void SetUp() override { set_lengths(50, 31); }

  Problem problem_{.shape = {0, 1, 20}};
};

TEST_F(TorchDispatch, TheV8EntryPointCameIn25) {
  EXPECT_EQ(predict({}, "2.5.0").path, "cudnn-v8");
  EXPECT_EQ(predict({}, "2.10.0").path, "cudnn-v8");
  EXPECT_EQ(predict({}, "2.4.1").path, "native-cuda");
  EXPECT_THAT(predict({}, "1.13.1").hazards, ElementsAre(HasSubstr("CPU Backend")));
  EXPECT_EQ(predict({{"label_device", "cpu"}}, "1.13.1").path, "cudnn-legacy");
}

TEST_F(TorchDispatch, ACallThatMissesV8TriesTheLegacyRule) {
  for (const CallFields::value_type& miss :
       CallFields{{"length_dtype", "int64"}, {"length_form", "list"}, {"unbatched", true}}) {
    EXPECT_EQ(predict({miss, {"label_device", "cpu"}}).path, "cudnn-legacy") << miss.first;
    EXPECT_EQ(predict({miss}).path, "native-cuda") << miss.first;
  }
}

TEST_F(TorchDispatch, OneShorterSampleLeavesLegacyButNotV8) {
  problem_.input_lengths = {49};
  EXPECT_EQ(predict().path, "cudnn-v8");
  EXPECT_EQ(predict({{"length_form", "list"}, {"label_device", "cpu"}}).why,
            "not cuDNN v8, since the lengths are not int32 tensors; not legacy cuDNN, since a "
            "sample is shorter than T");
}

TEST_F(TorchDispatch, EachSharedConditionKeepsACallNative) {
  for (const CallFields::value_type& miss : CallFields{{"cudnn", false},
                                                       {"dtype", "float64"},
                                                       {"label_form", "padded"},
                                                       {"label_dtype", "int64"},
                                                       {"strides", "sliced"}}) {
    EXPECT_EQ(predict({miss, {"label_device", "cpu"}}).path, "native-cuda") << miss.first;
  }
  EXPECT_EQ(predict({{"dtype", "float16"}, {"autocast", true}}).path, "cudnn-v8");
  EXPECT_EQ(predict({{"device", "cpu"}}).path, "native-cpu");
  problem_.blank = 19;
  EXPECT_EQ(predict().why, "not cuDNN, since the blank is not 0");
}

TEST_F(TorchDispatch, LabelsMustBeShorterThan256AndFitTheirFrames) {
  set_lengths(255, 255);
  EXPECT_EQ(predict().path, "cudnn-v8");
  set_lengths(254, 255);
  EXPECT_EQ(predict().why, "not cuDNN, since a label is longer than its frames");
  set_lengths(256, 256);
  EXPECT_EQ(predict().why, "not cuDNN, since a label is longer than 255");
}

TEST_F(TorchDispatch, RepeatsAreIgnoredSoAnInfeasibleSampleGetsThrough) {
  set_lengths(2, 2);
  EXPECT_THAT(predict().hazards, ElementsAre());
  problem_.labels = {{1, 1}};
  EXPECT_THAT(predict().hazards, ElementsAre(HasSubstr("infeasible")));
}

TEST_F(TorchDispatch, CaptureSkipsTheLengthChecksFrom26) {
  set_lengths(256, 256);
  const Dispatch captured = predict({{"graph_capture", true}}, "2.6.0");
  EXPECT_EQ(captured.path, "cudnn-v8");
  EXPECT_THAT(captured.hazards, ElementsAre(HasSubstr("device assertion")));
  EXPECT_EQ(predict({{"graph_capture", true}}, "2.5.1").path, "native-cuda");
}

TEST_F(TorchDispatch, NothingCanBeCapturedFrom211) {
  EXPECT_THAT(predict({{"graph_capture", true}}, "2.10.0").hazards, ElementsAre());
  EXPECT_THAT(predict({{"graph_capture", true}}, "2.11.0").hazards,
              ElementsAre(HasSubstr("copies the labels to the host")));
}

TEST(TorchVersions, SpanTheEras) {
  EXPECT_EQ(torch_versions(TorchEra::before_2_5, TorchEra::from_2_11), "*");
  EXPECT_EQ(torch_versions(TorchEra::before_2_5, TorchEra::v2_5), "<2.6");
  EXPECT_EQ(torch_versions(TorchEra::v2_5, TorchEra::v2_5), "==2.5");
  EXPECT_EQ(torch_versions(TorchEra::from_2_6, TorchEra::from_2_6), ">=2.6,<2.11");
  EXPECT_EQ(torch_versions(TorchEra::v2_5, TorchEra::from_2_11), ">=2.5");
}

TEST(PathFamily, JoinsCudnnsEntryPointsAndNothingElse) {
  EXPECT_EQ(path_family("cudnn-v8"), path_family("cudnn-legacy"));
  EXPECT_EQ(path_family("cudnn-v8"), path_family("unknown-cuda"));
  EXPECT_EQ(path_family("v8-deterministic"), path_family("legacy-deterministic"));
  EXPECT_NE(path_family("v8-deterministic"), path_family("v8-non-deterministic"));
  EXPECT_EQ(path_family("native-cuda"), "native-cuda");
  EXPECT_EQ(path_family("cudnn-v8+graph-break"), path_family("cudnn-legacy"));
}

}  // namespace
}  // namespace ctc
