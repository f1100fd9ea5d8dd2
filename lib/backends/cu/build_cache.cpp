#include "backends/cu/build_cache.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>

#include "base/cache_folder.h"
#include "base/descriptor.h"
#include "base/input_error.h"
#include "base/platform.h"
#include "base/quoting.h"
#include "base/text.h"
#include "case/recipe.h"

namespace ctc {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostErrors = 3;
constexpr int kNoSuchCommand = 127;

// A line for each file, which changes when the file does.
std::string stamps_of(const std::vector<std::string>& files) {
  std::string stamps;
  for (const std::string& file : files) {
    std::error_code missing;
    stamps +=
        fmt::format("{}/{} {}\n", fs::last_write_time(file, missing).time_since_epoch().count(),
                    fs::file_size(file, missing), file);
  }
  return stamps;
}

bool is_fresh(const fs::path& stamps_file) {
  if (!fs::exists(stamps_file)) return false;
  const std::string stamps = read_file(stamps_file);
  std::vector<std::string> files;
  for (const std::string_view line : lines_of(stamps)) {
    if (!line.empty()) files.emplace_back(line.substr(line.find(' ') + 1));
  }
  return stamps_of(files) == stamps;
}

// The lines that say "error", which have the user's own file and line.
std::string first_errors(const std::string& output) {
  std::vector<std::string_view> errors;
  for (const std::string_view line : lines_of(output)) {
    if (line.find("error") != std::string_view::npos && !line.starts_with(' ') &&
        errors.size() < kMostErrors)
      errors.push_back(line);
  }
  return shortened(errors.empty() ? output : fmt::format("{}", fmt::join(errors, "; ")), 1500);
}

// Of processes, disk or memory, which says nothing about the user's file.
bool tells_of_shortage(const std::string& output) {
  constexpr std::array kPhrases{
      "Resource temporarily unavailable", "No space left on device",  "Disk quota exceeded",
      "Cannot allocate memory",           "out of memory allocating", "Killed signal terminated"};
  return std::ranges::any_of(
      kPhrases, [&](const char* phrase) { return output.find(phrase) != std::string::npos; });
}

}  // namespace

fs::path Build::new_file(const char* extension) {
  return folder() / (std::to_string(++files_) + extension);
}

fs::path Build::new_list_of_inputs() { return lists_of_inputs_.emplace_back(new_file(".d")); }

// A list is a rule for make: "target: one two\ words \".
std::vector<std::string> Build::inputs() const {
  std::vector<std::string> files{running_program()};
  for (const fs::path& list : lists_of_inputs_) {
    std::ifstream rule(list);
    for (std::string word, more; rule >> word;) {
      while (word.size() > 1 && word.ends_with('\\') && rule >> more)
        word.replace(word.size() - 1, 1, " " + more);
      if (fs::is_regular_file(word) && !word.starts_with(folder().string())) files.push_back(word);
    }
  }
  return files;
}

void Build::run(const Command& command, const std::string& help) {
  const fs::path log = new_file(".log");
  std::string line = "export LC_ALL=C; exec";
  for (const std::string& word : command) line += " " + shell_word(word);
  const int status = std::system((line + " >" + shell_word(log.string()) + " 2>&1").c_str());
  if (status == 0) return;
  const std::string errors = fs::exists(log) ? first_errors(read_file(log)) : "no shell started";
  if (!fs::exists(log) || tells_of_shortage(errors))
    throw InputError("", "this machine has too little room to compile: " + errors);
  if (WIFEXITED(status) && WEXITSTATUS(status) == kNoSuchCommand) {
    throw InputError("", "there is no " + command.front(),
                     "put it on the PATH; CXX names a C++ compiler, and CUDACXX names nvcc");
  }
  throw InputError("", "it does not compile: " + errors, help);
}

std::string cached_build(const Command& key, const std::function<void(Build&)>& make) {
  const std::string all = fmt::format("{}\n{}\n{}", running_program().string(),
                                      fs::current_path().string(), fmt::join(key, "\n"));
  const fs::path folder = cache_folder() / "builds" / fmt::format("{:016x}", stable_hash(all));
  make_folder(folder);
  const Descriptor lock(open((folder / "lock").c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0600));
  flock(lock.get(), LOCK_EX);
  const fs::path library = folder / "library.so";
  if (fs::exists(library) && is_fresh(folder / "stamps")) return library;
  Build build;
  make(build);
  // By a rename, since another run may have the old one loaded.
  write_file_whole(library, read_file(build.library()));
  write_file_whole(folder / "stamps", stamps_of(build.inputs()));
  return library;
}

}  // namespace ctc
