// Usage: ctc-conform-worker-plugin FILE

#include "backends/plugin/plugin_backend.h"
#include "worker/serve.h"

int main(int argc, char** argv) {
  return ctc::serve([&] { return ctc::make_plugin_backend(argc > 1 ? argv[1] : ""); });
}
