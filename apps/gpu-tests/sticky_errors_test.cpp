// Our lists of fatal errors against the CUDA Toolkit's own header and runtime, which need no GPU.

#include <gmock/gmock.h>

#include <fstream>

#include "contract/device_error.h"
#include "cuda/cudart_check.h"

namespace ctc {
namespace {

// The errors after which, as driver_types.h says of each, the process must be relaunched.
std::vector<cudaError_t> sticky_errors() {
  std::vector<cudaError_t> errors;
  std::ifstream header(CUDA_INCLUDE_FOLDER "/driver_types.h");
  bool is_sticky = false;
  for (std::string word; header >> word;) {
    if (word == "/**") is_sticky = false;
    if (word.starts_with("relaunched")) is_sticky = true;
    int number = 0;
    if (is_sticky && word == "=" && header >> number)
      errors.push_back(static_cast<cudaError_t>(number));
  }
  return errors;
}

TEST(StickyErrors, EachIsKnownByItsNameAndByItsDescription) {
  const std::vector<cudaError_t> errors = sticky_errors();
  ASSERT_THAT(errors, testing::IsSupersetOf({cudaErrorIllegalAddress, cudaErrorAssert}));
  for (const cudaError_t error : errors) {
    SCOPED_TRACE(cudaGetErrorName(error));
    const std::optional<DeviceErrorKind> kind = device_error_in(cudaGetErrorName(error));
    ASSERT_TRUE(kind);
    EXPECT_EQ(device_error_in(cudaGetErrorString(error)), kind);
    EXPECT_EQ(is_kernel_fault(error), kind == DeviceErrorKind::memory_fault);
  }
  EXPECT_THROW(gpu::check(cudaErrorLaunchFailure, "a launch"), gpu::KernelFault);
}

}  // namespace
}  // namespace ctc
