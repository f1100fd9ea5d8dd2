#pragma once

#include <optional>

#include "base/identity.h"
#include "judge/evidence.h"
#include "report/report.h"

namespace ctc {

// A program that shows a fault without ctc-conform.
struct Script {
  std::string file;  // "repro.py"
  std::string text;
  std::string build;  // A shell command, if it needs one.
  std::string proof;  // What its output holds, less any digits, when it shows this very fault.

  // Filled in by whoever runs it.
  ScriptOutcome outcome = ScriptOutcome::not_run;
  std::string note = "the run ended before it got that far";
  std::string output;

  [[nodiscard]] bool is_python() const { return file.ends_with(".py"); }
};

// What another backend makes of the same call.
struct SecondOpinion {
  BackendStatus backend;
  Result result;
};

// All that goes into one bug report.
struct Dossier {
  Evidence evidence;
  Identity identity = Identity::current();
  std::string setup_file;
  double timeout = 0;  // In seconds, for one call.
  std::optional<KnownFinding> known;
  std::vector<Script> scripts;
  std::vector<std::string> why_no_script;
  std::vector<SecondOpinion> opinions;
  std::vector<std::string> environment;  // Lines such as "Python: 3.11.7".
  std::string pytorch_environment;       // The output of its collect_env.

  [[nodiscard]] const Conventions& conventions() const {
    return evidence.backend.info.value().conventions;
  }
  [[nodiscard]] Call call_of(const Case& the_case) const {
    return resolve_call(the_case.calls.at(0), conventions().usual_call);
  }
  // The backend's name up to any ":" or "@", as in "plugin" or "torch".
  [[nodiscard]] std::string family() const {
    return evidence.backend.name.substr(0, evidence.backend.name.find_first_of(":@"));
  }
  [[nodiscard]] bool is_pytorch() const { return family() == "torch" || family() == "libtorch"; }
  [[nodiscard]] bool may_be_vulnerability() const {
    return evidence.cause.kind == Kind::crash || evidence.cause.kind == Kind::memory_error ||
           (evidence.cause.kind == Kind::accepts_invalid &&
            evidence.cause.message.find("out of range") != std::string::npos);
  }
};

}  // namespace ctc
