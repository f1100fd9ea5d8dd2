// Usage: ctc-conform-worker-selftest FAULT

#include "backends/planted/planted_backend.h"
#include "worker/serve.h"

int main(int argc, char** argv) {
  return ctc::serve([&] { return ctc::make_planted_backend(argc > 1 ? argv[1] : ""); });
}
