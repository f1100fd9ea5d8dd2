// Usage: ctc-conform-worker-cu FILE.cu[,MORE]... | FILE.so
// Serves a plugin on a GPU.

#include "backends/cu/build.h"
#include "backends/cu/device_plugin.h"
#include "worker/serve.h"

int main(int argc, char** argv) {
  setenv("CUDA_MODULE_LOADING", "EAGER", /*overwrite=*/0);  // Not during a first call or a capture.
  return ctc::serve([&] {
    const ctc::CudaSources sources = ctc::read_cuda_sources(argc > 1 ? argv[1] : "");
    return ctc::make_device_plugin(
        sources.is_built() ? sources.files.front() : ctc::build_for_gpu(sources),
        ctc::DevicePlatform::cuda);
  });
}
