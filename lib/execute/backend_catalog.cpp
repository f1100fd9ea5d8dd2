#include "execute/backend_catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/input_error.h"
#include "base/platform.h"
#include "base/text.h"
#include "contract/backend_description.h"
#include "contract/backend_name.h"
#include "execute/python_backends.h"

namespace ctc {
namespace {

[[noreturn]] void refuse_name(const std::string& name) {
  if (name.starts_with("python:")) {
    throw InputError(
        "", fmt::format("the backend \"{}\" names no file and function", name),
        "write it as python:FILE.py:FUNCTION, perhaps with @PATH of a Python after it");
  }
  std::vector<std::string> forms;
  for (const BackendDescription& backend : backend_descriptions())
    forms.push_back(backend.name + (backend.argument.empty() || !backend.installed_source.empty()
                                        ? ""
                                        : ":" + backend.argument));
  throw InputError("", fmt::format("there is no backend \"{}\"", name), suggestion(name, forms));
}

BackendSpec find_backend(const std::string& name, const WorkerSettings& settings) {
  const BackendName parts = split_backend_name(name);
  const BackendDescription& backend = describe_backend(name);
  const bool fits =
      backend.argument.empty() == parts.argument.empty() || !backend.installed_source.empty();
  if (backend.name.empty() || !fits) refuse_name(name);
  if (backend.python) return python_backend(name, settings);
  if (!parts.interpreter.empty()) refuse_name(name);
  return {.name = name,
          .command = {program_folder() / ("ctc-conform-worker-" + backend.name),
                      parts.argument.empty() ? std::to_string(settings.threads) : parts.argument},
          .oracle = backend.independent_oracle ? Oracle::independent : Oracle::fast,
          .if_missing = backend.if_missing,
          .remedy = backend.remedy};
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
  const auto is_python = [](const std::string& name) {
    return describe_backend(name).python.has_value();
  };
  if (!settings.python.file.empty() && std::ranges::none_of(names, is_python)) {
    throw InputError("--setup " + settings.python.file, "no backend of this run is a Python one",
                     "name one, as in -b torch");
  }
  if (settings.python.needs_pytorch() && std::ranges::none_of(names, may_use_pytorch)) {
    throw InputError(settings.python.emulates_cuda ? "--emulate-cuda" : "--extension",
                     "no backend of this run uses PyTorch from Python",
                     "name one, as in -b python:FILE.py:FUNCTION; a plain CUDA file needs only "
                     "-b cu-emulated:FILE.cu");
  }
  return chosen;
}

}  // namespace ctc
