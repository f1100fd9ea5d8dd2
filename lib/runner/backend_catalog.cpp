#include "runner/backend_catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/input_error.h"
#include "base/text.h"

namespace ctc {
namespace {

// Workers lie beside the main program, wherever that has been moved or linked.
std::string worker_program(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() /
         ("ctc-conform-worker-" + name);
}

std::vector<BackendSpec> built_in_backends(unsigned threads) {
  const std::string thread_count = std::to_string(threads);
  return {{"cpu",
           {worker_program("cpu"), thread_count},
           Oracle::independent,
           "its worker is not beside the program",
           "keep the files of build/bin together"},
          {"libtorch",
           {worker_program("libtorch"), thread_count},
           Oracle::fast,
           "this build has no LibTorch",
           "run scripts/ctc-conform, which installs one, or configure with -DCTC_LIBTORCH=FOLDER"}};
}

}  // namespace

std::vector<BackendSpec> find_backends(const std::vector<std::string>& names, unsigned threads) {
  std::vector<BackendSpec> built_in = built_in_backends(threads);
  if (names.empty()) return built_in;
  std::vector<BackendSpec> chosen;
  for (const std::string& name : names) {
    if (std::ranges::find(chosen, name, &BackendSpec::name) != chosen.end()) continue;
    const auto spec = std::ranges::find(built_in, name, &BackendSpec::name);
    if (spec == built_in.end()) {
      std::vector<std::string> choices;
      std::ranges::transform(built_in, std::back_inserter(choices), &BackendSpec::name);
      throw InputError("--backend", fmt::format("there is no backend \"{}\"", name),
                       suggestion(name, choices));
    }
    chosen.push_back(*spec);
  }
  return chosen;
}

}  // namespace ctc
