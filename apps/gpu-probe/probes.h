#pragma once

#include <span>
#include <string>
#include <vector>

#include "backends/gpu/cudnn_ctc.h"
#include "base/json.h"

namespace ctc {

// What cuDNN's documents leave open.
[[nodiscard]] std::vector<std::string> cudnn_question_names();
[[nodiscard]] Json ask_cudnn(const std::string& question, CudnnEntry entry,
                             CudnnAlgorithm algorithm);

// The seconds that our kernel and cuDNN take for the loss and gradient of float32 logits.
[[nodiscard]] Json time_kernels(const Shape& shape, std::size_t label_length);

// Runs each of our kernels in each geometry and type, for compute-sanitizer to watch.
[[nodiscard]] Json exercise_kernels();

}  // namespace ctc
