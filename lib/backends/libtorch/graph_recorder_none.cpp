#include <stdexcept>

#include "backends/libtorch/graph_recorder.h"

namespace ctc {

std::optional<std::string> why_no_graph_recorder() {
  return "graph capture needs a build with the CUDA Toolkit and a CUDA build of LibTorch";
}

std::unique_ptr<GraphRecorder> make_graph_recorder(const std::string& /*device*/) {
  throw std::logic_error(why_no_graph_recorder().value());
}

}  // namespace ctc
