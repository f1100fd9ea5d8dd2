// The command line. All of it is here, since CLI11 is slow to compile.

#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <charconv>
#include <functional>
#include <map>
#include <new>

#include "commands.h"
#include "fuzz/profile.h"
#include "output.h"
#include "worker/child_process.h"

namespace ctc {
namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "ctc-conform " CTC_VERSION);
    app_.footer(
        "Exit status: 0, nothing new; 1, a new divergence; 2, bad usage or a bad file;\n"
        "3, a named backend is unavailable, a --require is unmet, or nothing ran.");
    app_.require_subcommand(0, 1);
    add_run();
    add_eval();
    add_fuzz();
    add_shrink();
    add_backends();
    add_selftest();
  }

  ExitStatus execute(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return ExitStatus::nothing_new;
    } catch (const CLI::ParseError& error) {
      throw InputError("", error.what(),
                       "see ctc-conform " +
                           (app_.get_subcommands().empty() ? "" : command_name() + " ") + "--help");
    }
    if (app_.get_subcommands().empty())
      throw InputError("", "no command is given", "see ctc-conform --help");
    Output output(json_file_);
    return actions_.at(command_name())(output);
  }

 private:
  using Action = std::function<ExitStatus(Output&)>;

  [[nodiscard]] std::string command_name() const {
    return app_.get_subcommands().front()->get_name();
  }

  CLI::App& add_command(const std::string& name, const std::string& summary,
                        const std::string& example, Action action) {
    actions_[name] = std::move(action);
    CLI::App& command = *app_.add_subcommand(name, summary);
    command.footer("Example: ctc-conform " + example);
    command.add_option("--json", json_file_, "Write JSON to this file; - for standard output")
        ->type_name("FILE");
    return command;
  }

  // A flag that may be repeated, and takes one value each time.
  static void add_list(CLI::App& command, const std::string& flag, const std::string& value_name,
                       std::vector<std::string>& values, const std::string& help) {
    command.add_option(flag, values, help)->type_name(value_name)->allow_extra_args(false);
  }

  static CLI::Option* add_seconds(CLI::App& command, const std::string& flag, double& seconds,
                                  const std::string& help) {
    const auto check = [](const std::string& text) {
      const double value = std::strtod(text.c_str(), nullptr);
      return value > 0 && value <= 1e9 ? "" : text + " is not a number of seconds above 0";
    };
    return command.add_option(flag, seconds, help)->type_name("SECONDS")->check(check);
  }

  static void add_backend_flag(CLI::App& command, BackendOptions& options) {
    add_list(command, "-b,--backend", "NAME", options.backends,
             "cpu, libtorch, cuda, cuda-emulated or cudnn, which are the default; torch, "
             "tensorflow, optax or keras, each with an optional @PYTHON; "
             "python:FILE.py:FUNCTION; or plugin:FILE.so");
    command
        .add_option("--setup", options.setup_file,
                    "Runs first in each Python worker, to register a device or a kernel")
        ->type_name("FILE.py");
  }

  static void add_judging_flags(CLI::App& command, BackendOptions& options) {
    add_backend_flag(command, options);
    add_list(command, "--known", "FILE", options.known_files,
             "Findings that are understood, and do not fail");
    add_list(command, "--set", "FIELD=VALUE", options.pinned,
             "Pin a call field, such as dtype=float64");
    command
        .add_option("--baseline", options.baseline,
                    "Findings that this backend shares are inherited, and do not fail")
        ->type_name("NAME");
    command.add_flag("--strict", options.strict, "Fail on warnings too");
    add_seconds(command, "--timeout", options.timeout, "How long one call may take")
        ->capture_default_str();
  }

  static void add_require_flag(CLI::App& command, BackendOptions& options) {
    add_list(command, "--require", "FIELD=VALUE", options.required,
             "Exit 3 unless a call with this field, or this path, really ran");
  }

  // CLI11's own conversion takes -1 and 010 for other numbers.
  template <class Target>
  static void add_count(CLI::App& command, const std::string& flag, Target& target,
                        std::uint64_t least, std::uint64_t most, const std::string& help) {
    const auto read = [&target, flag, least, most](const std::string& text) {
      std::uint64_t value = 0;
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
      if (error != std::errc() || end != text.data() + text.size() || value < least ||
          value > most) {
        throw InputError(flag + " " + text,
                         fmt::format("it must be a whole number from {} to {}", least, most));
      }
      target = static_cast<Target>(value);
    };
    command.add_option_function<std::string>(flag, read, help)->type_name("N");
  }

  static void add_campaign_flags(CLI::App& command, CampaignOptions& options,
                                 const std::string& default_seed, const std::string& default_time) {
    add_count(command, "--seed", options.seed, 0, UINT64_MAX,
              "Chooses the cases; " + default_seed + " by default");
    add_count(command, "--cases", options.cases, 1, INT64_MAX,
              "Stop after this many, over all shards");
    add_seconds(command, "--time", options.time,
                "Stop after this long; " + default_time + " if --cases is not given");
    add_count(command, "--jobs", options.jobs, 1, 256,
              "Cases to run at once; one for each core by default");
    command.add_option("--out", options.out, "Where findings are saved")
        ->type_name("FOLDER")
        ->capture_default_str();
  }

  void add_fuzz() {
    CLI::App& command =
        add_command("fuzz", "Generate cases, and shrink and save each fault that they show",
                    "fuzz -b plugin:mine.so --time 60",
                    [&](Output& output) { return fuzz_command(fuzz_, output); });
    add_judging_flags(command, fuzz_.backend);
    add_require_flag(command, fuzz_.backend);
    add_campaign_flags(command, fuzz_.campaign, "random", "60");
    command.add_option("--profile", fuzz_.profile, "How large the cases get")
        ->check(CLI::IsMember(all_names<Profile>()));
    command.add_option("--shard", fuzz_.shard, "Run only this share of the cases, from 1")
        ->type_name("I/N");
    add_list(command, "--suite", "PATH", fuzz_.campaign.suite,
             "Cases to mutate, in place of the built-in suite");
    command.add_flag("--stop-at-first", fuzz_.stop_at_first, "Stop at the first new finding");
  }

  void add_shrink() {
    CLI::App& command =
        add_command("shrink", "Make a failing case as small as it can be, and name its trigger",
                    "shrink batch.json -b libtorch -o small.json",
                    [&](Output& output) { return shrink_command(shrink_, output); });
    command.add_option("case", shrink_.file, "A case file")->type_name("FILE")->required();
    add_judging_flags(command, shrink_.backend);
    command.add_option("-o,--out", shrink_.out, "The shrunk case; NAME.shrunk.json by default")
        ->type_name("FILE");
    add_seconds(command, "--time", shrink_.time, "Stop shrinking after this long")
        ->capture_default_str();
  }

  void add_selftest() {
    CLI::App& command = add_command(
        "selftest", "Plant faults in a CTC loss one by one, and see that fuzzing finds each",
        "selftest skip-over-repeat",
        [&](Output& output) { return selftest_command(selftest_, output); });
    command.add_option("faults", selftest_.faults, "Faults to plant; all by default")
        ->type_name("NAME");
    add_campaign_flags(command, selftest_.campaign, "0", "10 for each fault");
  }

  void add_run() {
    CLI::App& command = add_command("run", "Run cases on backends, and judge the results",
                                    "run cases -b libtorch --json report.json",
                                    [&](Output& output) { return run_command(run_, output); });
    command.add_option("cases", run_.paths, "Case files, or folders of them")
        ->type_name("PATH")
        ->required();
    add_judging_flags(command, run_.backend);
    add_require_flag(command, run_.backend);
    command.add_flag("-v,--verbose", run_.every_call, "Give each call a row of its own");
  }

  void add_eval() {
    CLI::App& command = add_command(
        "eval", "Give a batch's exact loss, and say what is wrong with it",
        "eval batch.json --gradient", [&](Output& output) { return eval_command(eval_, output); });
    command.add_option("case", eval_.file, "A case file")->type_name("FILE")->required();
    command.add_flag("--gradient", eval_.gradient, "Give the gradient too");
  }

  void add_backends() {
    CLI::App& command =
        add_command("backends", "Show each backend's version and conventions, or why it cannot run",
                    "backends -b libtorch",
                    [&](Output& output) { return backends_command(backends_, output); });
    add_backend_flag(command, backends_);
  }

  CLI::App app_{"Tells whether a CTC loss implementation is right.", "ctc-conform"};
  std::map<std::string, Action> actions_;
  std::string json_file_;
  RunOptions run_;
  EvalOptions eval_;
  FuzzOptions fuzz_;
  ShrinkOptions shrink_;
  BackendOptions backends_;
  SelfTestOptions selftest_;
};

ExitStatus guarded_main(int argc, char** argv) {
  try {
    kill_children_on_signals();
    return CommandLine().execute(argc, argv);
  } catch (const InputError& error) {
    print_error(error);
    return ExitStatus::bad_input;
  } catch (const std::bad_alloc&) {
    print_error({"", "the input is over the limit of this machine's memory"});
    return ExitStatus::bad_input;
  } catch (const std::exception& error) {
    print_error({"", error.what()});
    return ExitStatus::did_not_run;
  }
}

}  // namespace
}  // namespace ctc

int main(int argc, char** argv) { return static_cast<int>(ctc::guarded_main(argc, argv)); }
