#include "runner/backend_catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/input_error.h"
#include "base/platform.h"
#include "base/text.h"
#include "runner/built_in_backends.h"
#include "runner/python_backends.h"

namespace ctc {
namespace {

BackendSpec with_worker(const BuiltInBackend& kind, const std::string& name,
                        const std::string& argument) {
  return {.name = name,
          .command = {program_folder() / fmt::format("ctc-conform-worker-{}", kind.name), argument},
          .oracle = kind.oracle,
          .if_missing = kind.if_missing,
          .remedy = kind.remedy};
}

std::vector<std::string> built_in_names() {
  std::vector<std::string> names;
  std::ranges::transform(kBuiltInBackends, std::back_inserter(names), &BuiltInBackend::name);
  return names;
}

BackendSpec find_backend(const std::string& name, const WorkerSettings& settings) {
  if (const auto parts = split_python_name(name)) return python_backend(name, *parts, settings);
  if (name.starts_with("python:")) {
    throw InputError(
        "", fmt::format("the backend \"{}\" names no file and function", name),
        "write it as python:FILE.py:FUNCTION, perhaps with @PATH of a Python after it");
  }
  if (const std::size_t colon = name.find(':');
      colon != std::string::npos && colon + 1 < name.size()) {
    const std::string family = name.substr(0, colon);
    if (family == "plugin" || family == "selftest")
      return with_worker({family.c_str()}, name, name.substr(colon + 1));
  }
  for (const BuiltInBackend& kind : kBuiltInBackends) {
    if (name == kind.name) return with_worker(kind, name, std::to_string(settings.threads));
  }
  std::vector<std::string> names = built_in_names();
  names.insert(names.end(), kFrameworks.begin(), kFrameworks.end());
  names.insert(names.end(), {"python:FILE.py:FUNCTION", "plugin:FILE.so", "selftest:FAULT"});
  throw InputError("", fmt::format("there is no backend \"{}\"", name), suggestion(name, names));
}

}  // namespace

std::filesystem::path program_folder() { return running_program().parent_path(); }

std::vector<BackendSpec> find_backends(const std::vector<std::string>& names,
                                       const WorkerSettings& settings) {
  if (names.empty()) return find_backends(built_in_names(), settings);
  std::vector<BackendSpec> chosen;
  for (const std::string& name : names) {
    if (std::ranges::count(chosen, name, &BackendSpec::name) == 0)
      chosen.push_back(find_backend(name, settings));
  }
  // Else a port's author would take a run on the stock kernel for a pass of their own.
  if (!settings.setup_file.empty() && std::ranges::none_of(names, [](const std::string& name) {
        return split_python_name(name).has_value();
      })) {
    throw InputError("--setup " + settings.setup_file, "no backend of this run is a Python one",
                     "name one, as in -b torch");
  }
  return chosen;
}

}  // namespace ctc
