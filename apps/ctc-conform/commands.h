#pragma once

#include <string>
#include <vector>

namespace ctc {

enum class ExitStatus {
  nothing_new = 0,
  diverged = 1,
  bad_input = 2,    // Bad usage or a bad file.
  did_not_run = 3,  // A named backend or a required call did not, or nothing did.
};

// The flags of the commands that call backends.
struct BackendOptions {
  std::vector<std::string> backends;
  std::vector<std::string> known_files;
  std::vector<std::string> pinned;
  std::vector<std::string> required;
  double timeout = 60;
  bool strict = false;
};

struct RunOptions {
  std::vector<std::string> paths;
  BackendOptions backend;
  bool every_call = false;
};

struct EvalOptions {
  std::string file;
  bool gradient = false;
};

class Output;

// Each throws InputError for what keeps it from starting.
ExitStatus run_command(const RunOptions& options, Output& output);
ExitStatus eval_command(const EvalOptions& options, Output& output);
ExitStatus backends_command(const BackendOptions& options, Output& output);

}  // namespace ctc
