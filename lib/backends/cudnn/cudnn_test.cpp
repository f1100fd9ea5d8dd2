#include <gmock/gmock.h>

#include <cmath>

#include "backends/cudnn/cudnn_ctc.h"
#include "base/input_error.h"

namespace ctc {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(RealCudnn, ReadsBackWhatTheDescriptorsWereGiven) {
  const CudnnLibrary library(CTC_CUDNN_FILE);
  const CudnnDescriptors described(library, {.dims = {50, 4, 20}, .max_label_length = 31});
  cudnnDataType_t type = CUDNN_DATA_INT8;
  int axes = 0;
  std::array<int, 3> dims{};
  std::array<int, 3> strides{};
  CTC_CUDNN_CALL(library, cudnnGetTensorNdDescriptor, described.tensor.get(), 3, &type, &axes,
                 dims.data(), strides.data());
  EXPECT_EQ(type, CUDNN_DATA_FLOAT);
  EXPECT_EQ(axes, 3);
  EXPECT_THAT(dims, ElementsAre(50, 4, 20));
  EXPECT_THAT(strides, ElementsAre(80, 20, 1));

  cudnnLossNormalizationMode_t normalisation = CUDNN_LOSS_NORMALIZATION_NONE;
  cudnnCTCGradMode_t infeasible = CUDNN_CTC_SKIP_OOB_GRADIENTS;
  int bound = 0;
  CTC_CUDNN_CALL(library, cudnnGetCTCLossDescriptor_v9, described.loss.get(), &type, &normalisation,
                 &infeasible, &bound);
  EXPECT_EQ(normalisation, CUDNN_LOSS_NORMALIZATION_SOFTMAX);
  EXPECT_EQ(infeasible, CUDNN_CTC_ZERO_OOB_GRADIENTS);
  EXPECT_EQ(bound, 31);
}

TEST(RealCudnn, HasEachFunctionThatACallNeedsAndItsRefusalsAreReported) {
  const CudnnLibrary library(CTC_CUDNN_FILE);
  for (const char* name :
       {"cudnnCreate", "cudnnDestroy", "cudnnSetStream", "cudnnCTCLoss", "cudnnCTCLoss_v8",
        "cudnnGetCTCLossWorkspaceSize", "cudnnGetCTCLossWorkspaceSize_v8"})
    EXPECT_NO_THROW(static_cast<void>(library.find(name))) << name;
  EXPECT_THAT(
      [&] {
        return CudnnDescriptors(library, {.dims = {5, 1, 3}, .type = CUDNN_DATA_HALF});
      },
      ThrowsMessage<CudnnError>(
          HasSubstr("cudnnSetCTCLossDescriptor_v9 returned CUDNN_STATUS_NOT_SUPPORTED")));
  EXPECT_THAT(
      [&] {
        return CudnnDescriptors(library, {.dims = {0, 1, 3}});
      },
      ThrowsMessage<CudnnError>(
          HasSubstr("cudnnSetTensorNdDescriptor returned CUDNN_STATUS_BAD_PARAM")));
}

TEST(RealCudnn, AnotherLibraryIsRefusedByName) {
  EXPECT_THAT([] { return CudnnLibrary("libm.so.6"); },
              ThrowsMessage<InputError>(HasSubstr("has no cudnnGetVersion")));
  EXPECT_THAT([] { return CudnnLibrary("libnone.so"); },
              ThrowsMessage<InputError>(HasSubstr("libnone.so")));
}

// The fake proves something of the adapter only if it is strict. Here it is called by hand, on
// two uniform frames of three classes and the label [1].
class FakeCudnn : public testing::TestWithParam<CudnnEntry> {
 protected:
  struct Arguments {
    const void* input;
    const int* labels;
    const int* label_lengths;
    const int* input_lengths;
    void* costs;
    void* workspace;
    std::size_t bytes;
  };

  void SetUp() override {
    CTC_CUDNN_CALL(library_, cudnnCreate, &handle_);
    CTC_CUDNN_CALL(library_, cudnnSetStream, handle_, gpu::use_device(0));
    const std::size_t bytes = legacy() ? 5 : 4;
    right_ = {buffers_.input("input", std::as_bytes(std::span(logits_))),
              placed(one_, legacy()),
              placed(one_, legacy()),
              placed(two_, legacy()),
              buffers_.output("loss", std::as_writable_bytes(std::span(&cost_, 1))),
              buffers_.scratch("workspace", bytes),
              bytes};
  }
  void TearDown() override { CTC_CUDNN_CALL(library_, cudnnDestroy, handle_); }

  static bool legacy() { return GetParam() == CudnnEntry::legacy; }

  const int* placed(const int& value, bool on_host) {
    return on_host ? &value
                   : reinterpret_cast<const int*>(
                         buffers_.input("integers", std::as_bytes(std::span(&value, 1))));
  }

  template <class Change>
  cudnnStatus_t status_after(Change change) {
    Arguments a = right_;
    change(a);
    constexpr auto kAlgorithm = CUDNN_CTC_LOSS_ALGO_DETERMINISTIC;
    if (legacy()) {
      return CTC_CUDNN(library_, cudnnCTCLoss)(handle_, described_.tensor.get(), a.input, a.labels,
                                               a.label_lengths, a.input_lengths, a.costs,
                                               described_.tensor.get(), nullptr, kAlgorithm,
                                               described_.loss.get(), a.workspace, a.bytes);
    }
    return CTC_CUDNN(library_, cudnnCTCLoss_v8)(
        handle_, kAlgorithm, described_.loss.get(), described_.tensor.get(), a.input, a.labels,
        a.label_lengths, a.input_lengths, a.costs, described_.tensor.get(), nullptr, a.bytes,
        a.workspace);
  }

  CudnnLibrary library_{FAKE_CUDNN};
  CudnnDescriptors described_{library_, {.dims = {2, 1, 3}, .max_label_length = 1}};
  cudnnHandle_t handle_ = nullptr;
  GuardedBuffers buffers_{gpu::use_device(0)};
  std::array<float, 6> logits_{};
  int one_ = 1;
  int two_ = 2;
  float cost_ = 0;
  Arguments right_{};
};

INSTANTIATE_TEST_SUITE_P(BothEntryPoints, FakeCudnn,
                         testing::Values(CudnnEntry::v8, CudnnEntry::legacy),
                         [](const auto& test) { return name_of(test.param); });

TEST_P(FakeCudnn, TakesARightCall) {
  EXPECT_EQ(status_after([](Arguments&) {}), CUDNN_STATUS_SUCCESS);
  EXPECT_THAT(buffers_.collect(), ElementsAre());
  EXPECT_NEAR(cost_, std::log(3.0), 1e-6);
}

TEST_P(FakeCudnn, RejectsEachPointerOnTheWrongSide) {
  EXPECT_THAT(
      (std::array{status_after([&](Arguments& a) { a.labels = placed(one_, !legacy()); }),
                  status_after([&](Arguments& a) { a.label_lengths = placed(one_, !legacy()); }),
                  status_after([&](Arguments& a) { a.input_lengths = placed(two_, !legacy()); }),
                  status_after([&](Arguments& a) { a.input = logits_.data(); }),
                  status_after([&](Arguments& a) { a.costs = &cost_; }),
                  status_after([&](Arguments& a) { a.workspace = logits_.data(); })}),
      testing::Each(CUDNN_STATUS_BAD_PARAM));
}

TEST_P(FakeCudnn, RejectsSwappedLengthsAndAShortWorkspace) {
  EXPECT_EQ(status_after([](Arguments& a) { std::swap(a.label_lengths, a.input_lengths); }),
            CUDNN_STATUS_BAD_PARAM);
  EXPECT_EQ(status_after([](Arguments& a) { --a.bytes; }), CUDNN_STATUS_BAD_PARAM);
}

TEST(GuardedBuffersOnTheEmulator, ReportDamageToGuardsAndInputs) {
  GuardedBuffers buffers(nullptr);
  const std::array<std::byte, 4> zeros{};
  std::array<std::byte, 4> loss{};
  const std::array damage{std::byte{1}};
  gpu::upload(damage, buffers.input("input", zeros) + 3, nullptr);
  gpu::upload(damage, buffers.output("loss", loss) - 1, nullptr);
  gpu::upload(damage, buffers.scratch("workspace", 10) + 10, nullptr);
  EXPECT_THAT(buffers.collect(),
              ElementsAre("changed the input buffer", "wrote before the start of the loss buffer",
                          "wrote past the end of the workspace buffer"));
}

}  // namespace
}  // namespace ctc
