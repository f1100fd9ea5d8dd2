#include "contract/nvcc_flags.h"

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

namespace ctc {
namespace {

constexpr std::string_view kPassedOn = "-Xcompiler";

// nvcc's flags that have a value, and what goes before that value for the host's compiler.
const std::map<std::string_view, std::string_view> kTranslated{{"-I", "-I"},
                                                               {"--include-path", "-I"},
                                                               {"-isystem", "-isystem"},
                                                               {"--system-include", "-isystem"},
                                                               {"-include", "-include"},
                                                               {"--pre-include", "-include"},
                                                               {"-D", "-D"},
                                                               {"--define-macro", "-D"},
                                                               {"-U", "-U"},
                                                               {"--undefine-macro", "-U"},
                                                               {"-L", "-L"},
                                                               {"--library-path", "-L"},
                                                               {"-l", "-l"},
                                                               {"--library", "-l"},
                                                               {"-std", "-std="},
                                                               {"--std", "-std="},
                                                               {"-Xlinker", "-Wl,"},
                                                               {"--linker-options", "-Wl,"},
                                                               {"-Xcompiler", kPassedOn},
                                                               {"--compiler-options", kPassedOn}};

// Each has a value too. Dashes are left off, since nvcc has a short and a long form of each.
const std::set<std::string_view> kDroppedWithValue{"arch",
                                                   "gpu-architecture",
                                                   "code",
                                                   "gpu-code",
                                                   "gencode",
                                                   "generate-code",
                                                   "ccbin",
                                                   "compiler-bindir",
                                                   "maxrregcount",
                                                   "Xptxas",
                                                   "ptxas-options",
                                                   "Xfatbin",
                                                   "Xcudafe",
                                                   "Xnvlink",
                                                   "nvlink-options",
                                                   "t",
                                                   "threads",
                                                   "split-compile",
                                                   "rdc",
                                                   "relocatable-device-code",
                                                   "cudart",
                                                   "ftz",
                                                   "prec-div",
                                                   "prec-sqrt",
                                                   "fmad",
                                                   "diag-suppress",
                                                   "diag-warn",
                                                   "diag-error",
                                                   "dopt",
                                                   "optimize",
                                                   "compress-mode",
                                                   "static-global-template-stub",
                                                   "default-stream"};

const std::set<std::string_view> kDropped{"use_fast_math",
                                          "lineinfo",
                                          "generate-line-info",
                                          "G",
                                          "device-debug",
                                          "debug",
                                          "expt-relaxed-constexpr",
                                          "expt-extended-lambda",
                                          "extended-lambda",
                                          "restrict",
                                          "extra-device-vectorization",
                                          "res-usage",
                                          "resource-usage",
                                          "allow-unsupported-compiler",
                                          "forward-unknown-to-host-compiler",
                                          "forward-unknown-to-host-linker",
                                          "keep",
                                          "src-in-ptx",
                                          "dlto",
                                          "disable-warnings",
                                          "all-warnings"};

const std::set<std::string_view> kNotForEmulator{
    // It stands in for these libraries.
    "-lcuda", "-lcudart", "-lcudart_static", "-lcudadevrt", "-lc10_cuda", "-ltorch_cuda",
    // These would reach the kernels, which nvcc keeps from the host's compiler.
    "-ffast-math", "-ffinite-math-only", "-funsafe-math-optimizations", "-flto", "-s"};

std::string_view without_dashes(std::string_view flag) {
  return flag.substr(std::min(flag.find_first_not_of('-'), flag.size()));
}

bool is_dropped(std::string_view flag) {
  const bool counts_threads =
      flag.starts_with("-t") && flag.find_first_not_of("0123456789", 2) == std::string::npos;
  return kDropped.contains(without_dashes(flag)) || counts_threads;
}

// "-Wall,-O3" and "'-fPIC' -Wall" are both lists.
Words words_in(std::string list) {
  std::ranges::replace_if(
      list, [](char letter) { return letter == ',' || letter == '\'' || letter == '"'; }, ' ');
  std::istringstream words(list);
  return {std::istream_iterator<std::string>(words), {}};
}

}  // namespace

bool takes_next_word(std::string_view flag) {
  return flag.starts_with('-') &&
         (kTranslated.contains(flag) || kDroppedWithValue.contains(without_dashes(flag)));
}

Words host_flags(const Words& flags) {
  Words kept;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    const std::string name = flags[i].substr(0, flags[i].find('='));
    if (!takes_next_word(name)) {
      if (!is_dropped(flags[i])) kept.push_back(flags[i]);
      continue;
    }
    std::string value;
    if (name != flags[i]) {
      value = flags[i].substr(name.size() + 1);
    } else if (i + 1 < flags.size()) {
      value = flags[++i];
    }
    if (name.ends_with("default-stream") && value == "per-thread")
      kept.emplace_back("-DCUDA_API_PER_THREAD_DEFAULT_STREAM");
    const auto translated = kTranslated.find(name);
    if (translated == kTranslated.end()) continue;
    const Words words = translated->second == kPassedOn
                            ? words_in(value)
                            : Words{std::string(translated->second) + value};
    kept.insert(kept.end(), words.begin(), words.end());
  }
  return kept;
}

Words emulator_flags(const Words& flags) {
  Words kept = host_flags(flags);
  // The levels of optimisation and of debugging data are the emulator's to choose.
  std::erase_if(kept, [](const std::string& flag) {
    return kNotForEmulator.contains(flag) || flag.starts_with("-O") || flag.starts_with("-g");
  });
  return kept;
}

}  // namespace ctc
