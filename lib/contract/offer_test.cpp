#include "contract/offer.h"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

namespace ctc {
namespace {

class Offer : public testing::Test {
 protected:
  // The declaration goes through JSON, as it does in a worker's hello.
  std::string refusal(const CallFields& fields = {}) {
    const Json hello = backend_info_json(info_);
    return why_not_offered(read_backend_info(JsonField(hello)), problem_,
                           resolve_call(fields, conventions_.usual_call))
        .value_or("");
  }

  BackendInfo info_{.version = "1", .devices = {"cpu"}};
  Conventions& conventions_ = info_.conventions;
  Problem problem_{.shape = {4, 1, 3}, .labels = {{1, 2}}, .input_lengths = {4}};
};

TEST_F(Offer, AValueIsRefusedUnlessItIsUsualOfferedOrAlsoTaken) {
  EXPECT_EQ(refusal({{"pad_value", -1}, {"label_width", 9}, {"cudnn_entry", "legacy"}}), "");
  EXPECT_EQ(refusal({{"dtype", "float64"}}), "it has no call with dtype=float64");
  conventions_.offered = {{"dtype", {"float64"}}};
  conventions_.also_taken = {{"dtype", {"float16"}}, {"strides", {}}};
  EXPECT_EQ(refusal({{"dtype", "float64"}, {"strides", "sliced"}}), "");
  EXPECT_EQ(refusal({{"dtype", "float16"}}), "");
  EXPECT_EQ(refusal({{"dtype", "bfloat16"}}), "it has no call with dtype=bfloat16");
  EXPECT_FALSE(info_.offers("dtype", "float16"));
}

TEST_F(Offer, OtherDevicesReachOnlyABackendThatTakesAny) {
  EXPECT_EQ(refusal({{"device", "cpu:0"}}), "");
  EXPECT_EQ(refusal({{"device", "cpu:1"}}), "it has no call with device=cpu:1");
  EXPECT_EQ(refusal({{"label_device", "cuda"}}), "it has no call with label_device=cuda");
  EXPECT_EQ(refusal({{"input_length_device", "cuda"}}),
            "it has no call with input_length_device=cuda");
  conventions_.offered = {{"length_form", {"list"}}};
  EXPECT_EQ(refusal({{"input_length_device", "cuda"}, {"length_form", "list"}}), "");
  conventions_.also_taken = {{"device", {}}};
  EXPECT_EQ(refusal({{"device", "cuda:1"}, {"label_device", "meta"}}), "");
}

TEST_F(Offer, WholeGraphIsNeverRunEagerly) {
  conventions_.also_taken = {{"compile", {}}, {"whole_graph", {}}};
  EXPECT_EQ(refusal({{"compile", true}, {"whole_graph", true}}), "");
  EXPECT_EQ(refusal({{"whole_graph", true}}), "whole_graph needs compile=true");
}

TEST_F(Offer, AnExclusionNeedsAllOfItsConditions) {
  conventions_.offered = {{"api", {"module"}}};
  conventions_.exclusions = {{{{"api", {"module"}}, {"reduction", {"sum", "mean"}}}, "no"}};
  EXPECT_EQ(refusal({{"api", "module"}}), "");
  problem_.reduction = Reduction::mean;
  EXPECT_EQ(refusal(), "");
  EXPECT_EQ(refusal({{"api", "module"}}), "no");
}

TEST_F(Offer, AnExclusionCanAskAboutEachFact) {
  const FieldChoices facts{{"input", {"log_probs"}}, {"zero_infinity", {true}},
                           {"blank_first", {false}}, {"blank_last", {true}},
                           {"full_length", {false}}, {"mixes_devices", {true}}};
  for (const auto& fact : facts) conventions_.exclusions.push_back({{fact}, fact.first});
  EXPECT_EQ(refusal(), "");
  conventions_.exclusions = {{facts, "all"}};
  problem_.kind = InputKind::log_probs;
  problem_.zero_infinity = true;
  problem_.blank = 2;
  problem_.input_lengths = {3};
  EXPECT_EQ(refusal({{"label_device", "cuda"}}), "all");
}

TEST_F(Offer, ALimitIsTheLargestValueThatItTakes) {
  // T N (C + 2L + 1) = 4 (3 + 5) cells.
  for (const auto& [name, size] :
       std::map<std::string, int>{{"label_length", 2}, {"elements", 12}, {"cells", 32}}) {
    conventions_.largest = {{name, size}};
    EXPECT_EQ(refusal(), "");
    conventions_.largest = {{name, size - 1}};
    EXPECT_EQ(refusal(), "its limit on " + name + " is " + std::to_string(size - 1));
  }
}

TEST_F(Offer, PyTorchGetsNoScoresOnACudnnPathAndNoGraphThatItCannotCapture) {
  info_.version = "2.10.0+cu128";
  conventions_ = {.usual_call = resolve_call({{"device", "cuda"},
                                              {"label_form", "concatenated"},
                                              {"label_dtype", "int32"},
                                              {"length_dtype", "int32"}}),
                  .offered = {{"graph_capture", {true}}, {"cudnn", {false}}},
                  .follows_torch_dispatch = true,
                  .normalises = false};
  EXPECT_EQ(refusal({{"graph_capture", true}}), "");
  EXPECT_THAT(refusal({{"graph_capture", true}, {"cudnn", false}}),
              testing::HasSubstr("native-cuda reads lengths"));
  info_.version = "2.11.0+cu130";
  EXPECT_THAT(refusal({{"graph_capture", true}}), testing::HasSubstr("copies the labels"));
  problem_.kind = InputKind::scores;
  EXPECT_THAT(refusal(), testing::HasSubstr("cuDNN, which normalises"));
  EXPECT_EQ(refusal({{"cudnn", false}}), "");
}

}  // namespace
}  // namespace ctc
