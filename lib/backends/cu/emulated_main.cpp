// Usage: ctc-conform-worker-cu-emulated FILE.cu[,MORE]...
// Serves a plugin on the emulator.

#include "backends/cu/build.h"
#include "backends/cu/device_plugin.h"
#include "worker/serve.h"

int main(int argc, char** argv) {
  return ctc::serve([&] {
    return ctc::make_device_plugin(
        ctc::build_for_emulator(ctc::read_cuda_sources(argc > 1 ? argv[1] : "")),
        ctc::DevicePlatform::emulated);
  });
}
