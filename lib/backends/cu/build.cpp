#include "backends/cu/build.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "backends/cu/build_cache.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/input_error.h"
#include "base/platform.h"
#include "cuda/driver.h"
#include "cuda/emulator/rewriter.h"

namespace ctc {
namespace {

namespace fs = std::filesystem;

// All of these are in the emulator's cuda_runtime.h, which every source gets.
constexpr std::array kCoveredHeaders{
    "cuda.h",         "cuda_runtime_api.h", "device_functions.h", "device_launch_parameters.h",
    "driver_types.h", "math_constants.h",   "vector_types.h"};
constexpr const char* kWhatItLacks =
    "if nvcc takes this file, the emulator lacks something that it uses; it has no CUB, Thrust, "
    "cooperative groups, tensor cores, textures or CUDA libraries";

fs::path installed(const char* folder) {
  return running_program().parent_path().parent_path() / folder;
}

Command starting_with(const char* variable, const char* usual, const Command& words,
                      const CudaSources& sources) {
  const std::string named = environment_variable(variable);
  Command command{named.empty() ? usual : named};
  command.insert(command.end(), words.begin(), words.end());
  command.insert(command.end(), sources.flags.begin(), sources.flags.end());
  return command;
}

Command with(Command command, const Command& more) {
  command.insert(command.end(), more.begin(), more.end());
  return command;
}

bool is_cuda(const std::string& file) { return file.ends_with(".cu"); }

// Gives the file to compile in its place, and any flag that this compiler needs for it.
Command rewrite(const std::string& file, const CudaSources& sources, Build& build) {
  const fs::path preprocessed = build.new_file(".i");
  Command command =
      starting_with("CXX", "c++",
                    {"-E", "-std=c++17", "-x", "c++", "-I", installed("include"), "-isystem",
                     installed("share/ctc-conform/cuda-emulator"), "-isystem", build.folder()},
                    sources);
  if (is_cuda(file)) command = with(command, {"-D__CUDACC__"});
  build.run(with(command, {"-include", "cuda_runtime.h", "-MD", "-MF", build.new_list_of_inputs(),
                           file, "-o", preprocessed}),
            kWhatItLacks);
  const fs::path rewritten = build.new_file(".ii");
  const std::string text = read_file(preprocessed);
  write_file_whole(rewritten, gpu::emulator::rewrite_cuda(text));
  if (text.find("ctc_emulator_is_built_by_clang") != std::string::npos) return {rewritten};
  // GCC would move a read below the test that should have come before it, and so hide the fault.
  return {rewritten, "-fno-tree-sink"};
}

}  // namespace

bool CudaSources::is_built() const {
  return files.size() == 1 && flags.empty() && !is_cuda(files.front());
}

CudaSources read_cuda_sources(const std::string& list) {
  if (std::error_code ignored; fs::is_regular_file(list, ignored)) return {{list}};
  CudaSources sources;
  std::istringstream items(list);
  for (std::string item; std::getline(items, item, ',');) {
    if (std::error_code ignored; !item.starts_with('-') && !fs::is_regular_file(item, ignored)) {
      throw InputError(
          item, "there is no such file",
          "write files and flags with commas between, as in ctc.cu,more.cu,-Iinclude,-DBLOCK=128");
    }
    (item.starts_with('-') ? sources.flags : sources.files).push_back(item);
  }
  if (sources.files.empty()) throw InputError(list, "it names no file");
  return sources;
}

std::string build_for_gpu(const CudaSources& sources) {
  // With no GPU to ask, it is still built, so that an error in the source is told first.
  const char* architecture = count_gpus().count > 0 ? "-arch=native" : "-lineinfo";
  const Command nvcc = starting_with(
      "CUDACXX", "nvcc",
      {"-O2", "-std=c++17", architecture, "-Xcompiler=-fPIC", "-I", installed("include")}, sources);
  return cached_build(with(nvcc, sources.files), [&](Build& build) {
    Command link = with(nvcc, {"-shared", "-o", build.library()});
    for (const std::string& file : sources.files) {
      link.push_back(build.new_file(".o"));
      build.run(
          with(nvcc, {"-c", "-MD", "-MF", build.new_list_of_inputs(), file, "-o", link.back()}),
          "");
    }
    build.run(link, "");
  });
}

// lib/cuda/emulator/CMakeLists.txt builds our own kernel in the same way.
std::string build_for_emulator(const CudaSources& sources) {
  const Command compile =
      starting_with("CXX", "c++",
                    {"-std=c++17", "-w", "-O1", "-g1", "-fPIC", "-fno-plt",
                     "-fno-semantic-interposition", "-ffp-contract=off", "-fno-math-errno",
                     "-fno-strict-aliasing", "-fno-threadsafe-statics", "-fsanitize=thread", "-c"},
                    sources);
  return cached_build(with(compile, sources.files), [&](Build& build) {
    for (const char* header : kCoveredHeaders) write_file_whole(build.folder() / header, "");
    Command link =
        starting_with("CXX", "c++", {"-shared", "-Wl,-Bsymbolic", "-o", build.library()}, {});
    for (const std::string& file : sources.files) {
      link.push_back(build.new_file(".o"));
      build.run(with(with(compile, rewrite(file, sources, build)), {"-o", link.back()}),
                kWhatItLacks);
    }
    build.run(with(link, sources.flags), "");
  });
}

}  // namespace ctc
