#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "case/call.h"

namespace ctc {

// What cuDNN's documents leave open.
[[nodiscard]] std::vector<std::string> cudnn_question_names();
[[nodiscard]] Json ask_cudnn(const std::string& question, CudnnEntry entry,
                             CudnnAlgorithm algorithm);

// Runs each of our kernels in each geometry and type, for compute-sanitizer to watch.
[[nodiscard]] Json exercise_kernels();

}  // namespace ctc
