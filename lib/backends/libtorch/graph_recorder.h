#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

// CUDA graphs through LibTorch. graph_recorder_cuda.cpp needs a CUDA build of it and the CUDA
// Toolkit; without them, graph_recorder_none.cpp is built.

namespace ctc {

// While it lives, LibTorch works on a stream that can be captured, and its graphs keep their
// memory.
class GraphRecorder {
 public:
  virtual ~GraphRecorder() = default;

  // Records `work` without running it. The result replays it.
  [[nodiscard]] virtual std::function<void()> capture(const std::function<void()>& work) = 0;
};

[[nodiscard]] std::optional<std::string> why_no_graph_recorder();
[[nodiscard]] std::unique_ptr<GraphRecorder> make_graph_recorder(const std::string& device);

}  // namespace ctc
