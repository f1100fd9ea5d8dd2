#pragma once

#include <map>

#include "execute/executor.h"
#include "findings/bug.h"
#include "script_runner.h"
#include "setup.h"

namespace ctc {

// Writes a bug report beside each saved case. It takes two steps, so that a campaign spends its
// time on fuzzing, and yet leaves whole reports if it is killed.
class BugReporter {
 public:
  // Throws InputError for an unknown backend to compare with.
  BugReporter(const Setup& setup, const ConfirmationOptions& options);

  // Writes the files, and runs nothing.
  void draft(Bug& bug) const;

  // For each saved bug that `report` lists: runs its scripts and asks other backends, while
  // there is time, and writes what came of that.
  void confirm(Report& report, const Output& output);

 private:
  void run_scripts(Bug& bug, ScriptRunner& runner) const;
  void ask_others(Bug& bug, const Deadline& deadline);
  void write_report(const Bug& bug) const;

  const Setup& setup_;
  ConfirmationOptions options_;
  std::vector<BackendSpec> others_;
  Rules plain_rules_;  // With nothing excused.
  std::map<std::string, Executor> executors_;
};

}  // namespace ctc
