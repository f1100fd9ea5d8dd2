// Usage: ctc-conform-worker-cu FILE.cu[,MORE]... | FILE.so
// Serves a plugin on a GPU.

#include "backends/cu/build.h"
#include "backends/cu/device_plugin.h"
#include "worker/serve.h"

int main(int argc, char** argv) {
  setenv("CUDA_MODULE_LOADING", "EAGER", /*overwrite=*/0);  // Not during a first call or a capture.
  return ctc::serve([&] {
    const ctc::SourceList list = ctc::read_source_list(argc > 1 ? argv[1] : "");
    const bool is_built =
        list.files.size() == 1 && list.flags.empty() && !ctc::is_cuda_file(list.files.front());
    return ctc::make_device_plugin(is_built ? list.files.front() : ctc::build_for_gpu(list),
                                   ctc::DevicePlatform::cuda);
  });
}
