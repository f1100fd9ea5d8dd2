#include "backends/cuda/kernel_backend.h"
#include "worker/serve.h"

int main() {
  return ctc::serve([] { return ctc::make_kernel_backend(ctc::DevicePlatform::emulated); });
}
