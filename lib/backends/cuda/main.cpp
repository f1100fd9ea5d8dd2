#include <cstdlib>

#include "backends/cuda/kernel_backend.h"
#include "worker/serve.h"

int main() {
  // The kernels then load with the context, and not during the first call that needs each.
  setenv("CUDA_MODULE_LOADING", "EAGER", /*overwrite=*/0);
  return ctc::serve([] { return ctc::make_kernel_backend(ctc::DevicePlatform::cuda); });
}
