#include "contract/device_error.h"

#include <gmock/gmock.h>

namespace ctc {
namespace {

Reply after_raising(const std::string& message) {
  Reply reply{Ending::raised, message};
  note_device_error(reply);
  return reply;
}

// PyTorch adds this to every CUDA error.
const std::string kTorchAdvice =
    "\nCompile with `TORCH_USE_CUDA_DSA` to enable device-side assertions.";

TEST(DeviceErrors, AMemoryFaultIsNotedAndEndsTheWorker) {
  for (const std::string error :
       {"CUDA error: an illegal memory access was encountered", "CUDA error: misaligned address",
        "Triton Error [CUDA]: an illegal instruction was encountered",
        "CUDA error: unspecified launch failure", "cuCtxSynchronize: CUDA_ERROR_LAUNCH_FAILED",
        "cuDNN error: CUDNN_STATUS_EXECUTION_FAILED_CUDART"}) {
    const Reply reply = after_raising(("in forward:\n" + error).append(kTorchAdvice));
    EXPECT_THAT(reply.memory_faults, testing::ElementsAre("faulted on the device: " + error));
    EXPECT_TRUE(reply.spoils_worker) << error;
  }
}

TEST(DeviceErrors, OnlyAnErrorAboutPlacementIsOne) {
  const Call call{.device = "cuda", .label_device = "cpu"};
  for (const char* error :
       {"Expected all tensors to be on the same device, but found at least two devices",
        "Expected tensor for argument #2 'targets' to be on GPU", "targets must be a CUDA tensor",
        "Expected tensor to have CPU Backend, but got tensor with CUDA Backend",
        "Expected targets.is_cuda() to be true, but got false.", "got torch.cuda.IntTensor",
        "Expected a.device() == b.device() to be true", "but got CUDAIntType instead",
        "x.is_cuda() INTERNAL ASSERT FAILED at \"ctc.cpp\":9", "it only supports CUDA",
        "Expected x.device() == torch::kCPU"})
    EXPECT_TRUE(is_about_placement(error, call)) << error;
  for (const std::string error :
       {"CUDA error: invalid configuration argument", "CUDA error: invalid device function",
        "CUDA error: no kernel image is available for execution on the device",
        "\"ctc_loss_cuda\" not implemented for 'Half'", "cuDNN error: CUDNN_STATUS_BAD_PARAM",
        "INTERNAL ASSERT FAILED at \"ATen/native/cuda/LossCTC.cu\":240", "bad metadata"})
    EXPECT_FALSE(is_about_placement(error + kTorchAdvice, call)) << error;
}

TEST(DeviceErrors, AnAssertionEndsTheWorkerButIsNoMemoryFault) {
  const Reply reply = after_raising("CUDA error: device-side assert triggered" + kTorchAdvice);
  EXPECT_EQ(reply.ending, Ending::raised);
  EXPECT_TRUE(reply.spoils_worker);
  EXPECT_TRUE(reply.memory_faults.empty());
}

TEST(DeviceErrors, AShortageIsASkip) {
  EXPECT_EQ(after_raising("CUDA out of memory. Tried to allocate 2 GiB").ending, Ending::skipped);
  EXPECT_EQ(after_raising("cuDNN error: CUDNN_STATUS_NOT_INITIALIZED").ending, Ending::skipped);
}

TEST(DeviceErrors, AnOrdinaryErrorKeepsTheWorker) {
  for (const std::string error :
       {"Expected all tensors to be on the same device, but found cuda:0 and cpu",
        "CUDA error: invalid configuration argument", "kernel launch failed: too many threads",
        "cuDNN error: CUDNN_STATUS_BAD_PARAM"})
    EXPECT_FALSE(after_raising(error + kTorchAdvice).spoils_worker) << error;
}

}  // namespace
}  // namespace ctc
