#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "contract/python_setup.h"
#include "judge/reference.h"

namespace ctc {

// How to start a backend's worker.
struct BackendSpec {
  std::string name;
  std::vector<std::string> command;
  Oracle oracle = Oracle::fast;
  std::string if_missing;  // What it means when the command does not exist.
  std::string remedy;
  std::string interpreter;  // For a Python backend: the one that was named, or found.
  // For a worker with the emulated device: its command, up to where --script may follow.
  std::vector<std::string> emulated_python;
  bool builds_for_pytorch = false;  // Its first worker of all may take minutes.
  std::string kernel_file;          // The LossCTC.cu that it uses, if any.
  bool forks_first_worker = false;  // It is slow to load, and loading it starts no driver.
};

struct WorkerSettings {
  unsigned threads = 1;  // The most that one worker may use.
  PythonSetup python;
};

// Where the main program really is, wherever it was linked from. Its workers lie beside it.
[[nodiscard]] std::filesystem::path program_folder();

// The backends for the names given with -b, each once; for no names, all the built-in ones.
// Throws InputError for an unknown name.
[[nodiscard]] std::vector<BackendSpec> find_backends(const std::vector<std::string>& names,
                                                     const WorkerSettings& settings);

}  // namespace ctc
