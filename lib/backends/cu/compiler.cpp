#include "backends/cu/compiler.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/environment.h"
#include "base/input_error.h"
#include "base/quoting.h"
#include "base/scratch_folder.h"
#include "base/text.h"

namespace ctc {
namespace {

constexpr std::size_t kMostErrors = 3;
constexpr int kNoSuchCommand = 127;

constexpr const char* kWhatItLacks =
    "the emulator has no CUB, Thrust, cooperative groups, tensor cores, textures or CUDA libraries";

bool says_any(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(
      phrases, [&](std::string_view phrase) { return text.find(phrase) != std::string::npos; });
}

bool is_of_linker(std::string_view line) {
  return says_any(line, {"multiple definition of", "undefined reference to", "cannot find -l",
                         "duplicate symbol", "undefined symbol"});
}

// The lines that have the user's own file and line. A linker's do not say "error", and the
// driver's line after them says only that the linker failed.
std::string first_errors(const std::string& output) {
  std::vector<std::string_view> errors;
  for (std::string_view line : lines_of(output)) {
    if (is_of_linker(line)) {
      // The objects are in our cache, so their names would tell the user nothing.
      line = line.substr(0, line.find("; "));
      if (const std::size_t object = line.rfind(".o:"); object != std::string::npos)
        line.remove_prefix(object + 3);
    } else if (!says_any(line, {"error", "fatal"}) || line.starts_with(' ') ||
               (line.starts_with("collect2:") && !errors.empty())) {
      continue;
    }
    if (errors.size() < kMostErrors) errors.push_back(line);
  }
  return shortened(errors.empty() ? output : fmt::format("{}", fmt::join(errors, "; ")), 1500);
}

// Of processes, disk or memory, which says nothing about the user's file.
bool tells_of_shortage(const std::string& errors) {
  return says_any(
      errors, {"Resource temporarily unavailable", "No space left on device", "Disk quota exceeded",
               "Cannot allocate memory", "out of memory allocating", "Killed signal terminated"});
}

std::string advice_for_header(std::string_view error, bool is_emulated) {
  error.remove_prefix(std::min(error.find("fatal error"), error.size()));
  if (says_any(error, {"torch/", "ATen/", "c10/"}) && !says_any(error, {"/cuda/", "/cudnn/"}))
    return "this is a PyTorch extension; test the Python function that calls it, with "
           "--emulate-cuda if there is no GPU";
  if (is_emulated && says_any(error, {"cub/", "thrust/", "cuda/", "cooperative_groups", "mma.h",
                                      "cublas", "cudnn", "curand", "cusparse", "cufft", "nccl"}))
    return kWhatItLacks;
  return "add the header's folder as a flag, such as -Iinclude";
}

std::string advice_for(const std::string& errors, bool is_emulated) {
  if (says_any(errors, {"fatal error"}) &&
      says_any(errors, {"No such file or directory", "file not found"}))
    return advice_for_header(errors, is_emulated);
  if (!is_emulated || is_of_linker(errors)) return "";
  if (says_any(errors, {"unrecognized command-line option", "unknown argument"}))
    return "the emulator does not know that flag of nvcc; leave it out";
  return fmt::format("if nvcc takes this file, it uses something that is not emulated; {}",
                     kWhatItLacks);
}

}  // namespace

Compiler::Compiler(const char* variable, const char* usual)
    : program_(environment_variable(variable)), is_host_(std::string_view(variable) == "CXX") {
  if (program_.empty()) program_ = usual;
}

std::string Compiler::run(const Words& arguments) const {
  const ScratchFolder scratch;
  const std::filesystem::path log = scratch.path() / "log";
  const int status =
      std::system(fmt::format("export LC_ALL=C; exec {} {} >{} 2>&1", shell_word(program_),
                              shell_command(arguments), shell_word(log.string()))
                      .c_str());
  const bool has_started = std::filesystem::exists(log);
  std::string output = has_started ? read_file(log) : "no shell started";
  if (status == 0) return output;
  const std::string errors = first_errors(output);
  if (!has_started || tells_of_shortage(errors))
    throw InputError("", "this machine has too little room to compile: " + errors);
  if (WIFEXITED(status) && WEXITSTATUS(status) == kNoSuchCommand) {
    throw InputError("", "there is no " + program_,
                     "put it on the PATH; CXX names a C++ compiler, and CUDACXX names nvcc");
  }
  throw InputError("",
                   (is_of_linker(errors) ? "it does not link: " : "it does not compile: ") + errors,
                   advice_for(errors, is_host_));
}

}  // namespace ctc
