// Usage: ctc-conform-worker-cu-emulated FILE.cu[,MORE]...
// Serves a plugin on the emulator.

#include "backends/cu/build.h"
#include "backends/cu/device_plugin.h"
#include "worker/serve.h"

int main(int argc, char** argv) {
  return ctc::serve([&] {
    const auto [files, flags] = ctc::read_source_list(argc > 1 ? argv[1] : "");
    return ctc::make_device_plugin(ctc::build_for_emulator({files, flags, flags, flags}),
                                   ctc::DevicePlatform::emulated);
  });
}
