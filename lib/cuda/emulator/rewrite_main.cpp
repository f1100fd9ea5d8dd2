// Usage: ctc-cuda-rewrite HOST_PASS DEVICE_PASS OUT
// For the build, which puts our own kernel through the same rewriting as a user's.

#include <fstream>
#include <sstream>

#include "cuda/emulator/passes.h"
#include "cuda/emulator/rewriter.h"

int main(int argc, char** argv) {
  using namespace ctc::gpu::emulator;
  std::ostringstream host;
  std::ostringstream device;
  if (argc != 4 || !(host << std::ifstream(argv[1]).rdbuf()) ||
      !(device << std::ifstream(argv[2]).rdbuf()))
    return 1;
  std::ofstream out(argv[3]);
  return (out << rewrite_cuda(merge_passes(host.view(), device.view()))).flush() ? 0 : 1;
}
