#include "backends/plugin/sanitizer.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "base/environment.h"
#include "base/platform.h"
#include "worker/child_process.h"

namespace ctc {
namespace {

using Marker = void(const volatile void*, std::size_t);

Marker* find_marker(const char* name) {
  return reinterpret_cast<Marker*>(dlsym(RTLD_DEFAULT, name));
}

// What ldd prints, but from the loader itself: on a machine that is short of processes, ldd's shell
// would retry for long.
std::string loaders_list(const std::string& plugin) {
  Dl_info loader{};
  if (dladdr(dlsym(RTLD_DEFAULT, "_r_debug"), &loader) == 0) return "";
  return output_of({loader.dli_fname, "--list", std::filesystem::absolute(plugin)}).value_or("");
}

// Among the libraries that the plugin needs, directly or not. Empty if there is none.
std::string runtime_of(const std::string& plugin) {
  std::istringstream list(loaders_list(plugin));
  // "libasan.so.8 => /lib/libasan.so.8 (0x…)"
  for (std::string line; std::getline(list, line);) {
    const std::size_t arrow = line.find(" => /");
    const std::string name = line.substr(0, arrow);
    if (arrow != std::string::npos && (name.find("libasan.") != std::string::npos ||
                                       name.find("libclang_rt.asan") != std::string::npos))
      return line.substr(arrow + 4, line.rfind(" (") - arrow - 4);
  }
  return "";
}

void put_first(const char* variable, const std::string& value) {
  const char* before = std::getenv(variable);
  setenv(variable, (before == nullptr ? value : value + ":" + before).c_str(), 1);
}

void mark_guards(Marker* mark, const Invocation& in) {
  if (mark == nullptr) return;
  for (const std::span<std::byte> buffer : {in.input, in.labels, in.input_lengths, in.label_lengths,
                                            in.grad_output, in.loss, in.gradient}) {
    mark(buffer.data() - kGuardBytes, kGuardBytes);
    mark(buffer.data() + buffer.size(), kGuardBytes);
  }
}

}  // namespace

void restart_if_sanitized(const std::string& plugin, char** argv) {
  if (is_sanitized()) return;
  const std::string runtime = runtime_of(plugin);
  if (runtime.empty() || environment_variable("LD_PRELOAD").starts_with(runtime)) return;
  put_first("LD_PRELOAD", runtime);
  // A worker never frees what it holds. The user's own options come later, and so prevail.
  put_first("ASAN_OPTIONS", "detect_leaks=0:color=never");
  execv(running_program().c_str(), argv);
}

bool is_sanitized() { return find_marker("__asan_poison_memory_region") != nullptr; }

PoisonedGuards::PoisonedGuards(const Invocation& invocation) : invocation_(invocation) {
  static Marker* const poison = find_marker("__asan_poison_memory_region");
  mark_guards(poison, invocation);
}

PoisonedGuards::~PoisonedGuards() {
  static Marker* const unpoison = find_marker("__asan_unpoison_memory_region");
  mark_guards(unpoison, invocation_);
}

}  // namespace ctc
