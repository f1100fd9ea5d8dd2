// Usage: ctc-cuda-rewrite IN OUT
// For the build, which puts our own kernel through the same rewriting as a user's.

#include <fstream>
#include <sstream>

#include "cuda/emulator/rewriter.h"

int main(int argc, char** argv) {
  std::ostringstream source;
  if (argc != 3 || !(source << std::ifstream(argv[1]).rdbuf())) return 1;
  std::ofstream out(argv[2]);
  return (out << ctc::gpu::emulator::rewrite_cuda(source.str())).flush() ? 0 : 1;
}
