#include "runner/backend_catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/input_error.h"
#include "base/text.h"

namespace ctc {
namespace {

BackendSpec with_worker(const std::string& name, const std::string& worker,
                        const std::string& argument) {
  return {.name = name,
          .command = {program_folder() / ("ctc-conform-worker-" + worker), argument},
          .if_missing = "its worker is not beside the program",
          .remedy = "keep the files of build/bin together"};
}

BackendSpec find_backend(const std::string& name, unsigned threads) {
  if (const std::size_t colon = name.find(':');
      colon != std::string::npos && colon + 1 < name.size()) {
    const std::string family = name.substr(0, colon);
    if (family == "plugin" || family == "selftest")
      return with_worker(name, family, name.substr(colon + 1));
  }
  BackendSpec spec = with_worker(name, name, std::to_string(threads));
  if (name == "cpu") {
    spec.oracle = Oracle::independent;
  } else if (name == "libtorch") {
    spec.if_missing = "this build has no LibTorch";
    spec.remedy =
        "run scripts/ctc-conform, which installs one, or configure with -DCTC_LIBTORCH=FOLDER";
  } else {
    throw InputError("", fmt::format("there is no backend \"{}\"", name),
                     suggestion(name, {"cpu", "libtorch", "plugin:FILE.so", "selftest:FAULT"}));
  }
  return spec;
}

}  // namespace

std::filesystem::path program_folder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

std::vector<BackendSpec> find_backends(const std::vector<std::string>& names, unsigned threads) {
  if (names.empty()) return find_backends({"cpu", "libtorch"}, threads);
  std::vector<BackendSpec> chosen;
  for (const std::string& name : names) {
    if (std::ranges::count(chosen, name, &BackendSpec::name) == 0)
      chosen.push_back(find_backend(name, threads));
  }
  return chosen;
}

}  // namespace ctc
