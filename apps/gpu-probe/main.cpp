// The parts of scripts/gpu-check that call the GPU directly. Each prints JSON.

#include <nlohmann/json.hpp>

#include <iostream>

#include "cuda/device.h"
#include "probes.h"

namespace ctc {
namespace {

Json probe(const std::vector<std::string>& words) {
  const auto is = [&](const char* command, std::size_t count) {
    return words.size() == count + 1 && words[0] == command;
  };

  const int devices = gpu::device_count();
  if (is("describe", 0))
    return {{"device", gpu::device_name()},
            {"devices", devices},
            {"questions", cudnn_question_names()}};
  if (is("ask", 3))
    return ask_cudnn(words[1], find_named<CudnnEntry>(words[2]).value(),
                     find_named<CudnnAlgorithm>(words[3]).value());

  if (is("exercise", 0)) return exercise_kernels();
  throw std::invalid_argument("give describe, ask QUESTION ENTRY ALGORITHM, or exercise");
}

}  // namespace
}  // namespace ctc

int main(int argc, char** argv) {
  try {
    std::cout << ctc::compact_json(ctc::probe({argv + 1, argv + argc})) << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 3;
  }
}
