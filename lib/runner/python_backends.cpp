#include "runner/python_backends.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <system_error>

#include "base/descriptor.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/input_error.h"
#include "worker/child_process.h"

namespace ctc {
namespace {

namespace fs = std::filesystem;

fs::path variable(const char* name) { return environment_variable(name); }

// A wheel's launcher names its own interpreter, whose environment need not be active.
std::string users_python() {
  const fs::path named = variable("CTC_CONFORM_PYTHON");
  return named.empty() ? "python3" : named.string();
}

// It only looks for the package, since importing one takes seconds.
bool users_python_has(const std::string& package) {
  const Descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
  constexpr const char* kProgram =
      "import importlib.util, sys; sys.path = [entry for entry in sys.path if entry]; "
      "sys.exit(importlib.util.find_spec(sys.argv[1]) is None)";
  try {
    const ChildProcess probe({users_python(), "-c", kProgram, package},
                             {{nowhere.get(), 1}, {nowhere.get(), 2}});
    const std::optional<Exit> exit = probe.wait(std::chrono::minutes(1));
    return exit && exit->code == 0 && exit->signal == 0;
  } catch (const std::system_error&) {
    return false;
  }
}

std::string python_in(const fs::path& environment) { return environment / "bin" / "python"; }

bool is_version(const std::string& text) {
  return text.find_first_of("0123456789") == 0 && text.find('/') == std::string::npos;
}

// A guess at the framework that the files import, or else NumPy, which any environment has.
std::string package_for_function(const PythonBackendName& parts, const WorkerSettings& settings) {
  std::string source;
  try {
    source = read_file(parts.file);
    if (!settings.setup_file.empty()) source += read_file(settings.setup_file);
  } catch (const InputError&) {
    return "numpy";  // The worker will say what is wrong.
  }
  for (const char* package : {"torch", "optax", "keras", "jax", "tensorflow"}) {
    for (const char* keyword : {"import ", "from "}) {
      if (source.find(keyword + std::string(package)) != std::string::npos) return package;
    }
  }
  return "numpy";
}

std::string find_interpreter(const std::string& package) {
  if (users_python_has(package)) return users_python();
  std::vector<std::string> environments{package == "jax" ? "optax" : package};
  if (package == "numpy") environments.assign(kFrameworks.begin(), kFrameworks.end());
  for (const std::string& environment : environments) {
    std::error_code unreadable;
    const fs::path folder = installed_backends_folder() / environment;
    if (fs::exists(folder / ".complete", unreadable)) return python_in(folder);
  }
  return users_python();
}

std::string named_interpreter(const std::string& text) {
  // A shell does not expand a tilde after the at sign.
  const fs::path path = text.starts_with("~/") ? variable("HOME") / text.substr(2) : fs::path(text);
  std::error_code unreadable;
  return fs::is_directory(path, unreadable) ? python_in(path) : path.string();
}

}  // namespace

fs::path installed_backends_folder() {
  if (!variable("CTC_CONFORM_CACHE").empty()) return variable("CTC_CONFORM_CACHE") / "backends";
  const fs::path caches = variable("XDG_CACHE_HOME");
  return (caches.empty() ? variable("HOME") / ".cache" : caches) / "ctc-conform" / "backends";
}

BackendSpec python_backend(const std::string& name, const PythonBackendName& parts,
                           const WorkerSettings& settings) {
  const bool is_function = !parts.file.empty();
  const std::string package = is_function ? package_for_function(parts, settings) : parts.family;
  // Importing torch also loads any port that is installed, and the user's files may do anything.
  BackendSpec spec{
      .name = name,
      .forks_first_worker = !is_function && package != "torch" && settings.setup_file.empty()};
  if (parts.interpreter.empty()) {
    spec.interpreter = find_interpreter(package);
  } else if (is_version(parts.interpreter)) {
    spec.interpreter = python_in(installed_backends_folder() / (package + "-" + parts.interpreter));
    spec.remedy = fmt::format("run scripts/install-backend {}@{}", package, parts.interpreter);
  } else {
    spec.interpreter = named_interpreter(parts.interpreter);
  }
  spec.if_missing = "there is no interpreter " + spec.interpreter;
  if (spec.remedy.empty())
    spec.remedy = "after an @, give the path of Python 3.8 or newer, or of its environment";

  // Unbuffered, so that what it printed last is there to be quoted after a crash.
  spec.command = {spec.interpreter, "-u",
                  program_folder() / "../share/ctc-conform/python/worker_main.py", parts.family,
                  fmt::format("--threads={}", settings.threads)};
  if (!settings.setup_file.empty()) spec.command.push_back("--setup=" + settings.setup_file);
  if (is_function)
    spec.command.insert(spec.command.end(),
                        {"--file=" + parts.file, "--function=" + parts.function});
  return spec;
}

}  // namespace ctc
