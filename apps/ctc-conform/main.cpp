// The command line. All of it is here, since CLI11 is slow to compile.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <CLI/CLI.hpp>

#include <charconv>
#include <csignal>
#include <functional>
#include <map>
#include <new>

#include "base/limits.h"
#include "commands.h"
#include "contract/backend_description.h"
#include "generate/profile.h"
#include "output.h"
#include "worker/signals.h"

namespace ctc {
namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "ctc-conform " CTC_VERSION);
    app_.footer(
        "Example: ctc-conform fuzz -b torch --time 60\n"
        "Each command has its own --help. NO_COLOR turns colour off.\n\n"
        "Exit status: 0, nothing new; 1, a new divergence; 2, bad usage or a bad file;\n"
        "3, a named backend is unavailable, a --require is unmet, or no value was compared.");
    app_.require_subcommand(0, 1);
    add_run();
    add_eval();
    add_fuzz();
    add_shrink();
    add_report();
    add_merge();
    add_accept();
    add_backends();
    add_selftest();
    add_bench();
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
    Output output(destinations_);
    const ExitStatus status = actions_.at(command_name())(output);
    output.check_text_was_printed();
    return status;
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
    command
        .add_option("--json", destinations_.json, "Write JSON to this file; - for standard output")
        ->type_name("FILE");
    return command;
  }

  void add_document_flags(CLI::App& command) {
    command.add_option("--junit", destinations_.junit, "Write JUnit XML to this file")
        ->type_name("FILE");
    command.add_option("--html", destinations_.html, "Write a page that needs no other file")
        ->type_name("FILE");
    command
        .add_option("--markdown", destinations_.markdown, "Write a short summary, as for a CI job")
        ->type_name("FILE");
  }

  // A flag that may be repeated, and takes one value each time.
  static void add_list(CLI::App& command, const std::string& flag, const std::string& value_name,
                       std::vector<std::string>& values, const std::string& help) {
    command.add_option(flag, values, help)->type_name(value_name)->allow_extra_args(false);
  }

  static CLI::Option* add_seconds(CLI::App& command, const std::string& flag, double& seconds,
                                  const std::string& help, bool may_be_zero = false) {
    const auto check = [may_be_zero](const std::string& text) {
      const double value = std::strtod(text.c_str(), nullptr);
      if ((value > 0 || (may_be_zero && value == 0)) && value <= 1e9) return std::string();
      return text + " is not a number of seconds" + (may_be_zero ? "" : " above 0");
    };
    return command.add_option(flag, seconds, help)->type_name("SECONDS")->check(check);
  }

  static void add_backend_flag(CLI::App& command, BackendOptions& options) {
    add_list(
        command, "-b,--backend", "NAME", options.backends,
        fmt::format("{}, which are the default; {}, each with an optional @PYTHON; "
                    "python:FILE.py:FUNCTION; plugin:FILE.so; cu:FILE.cu; or cu-emulated:FILE.cu",
                    fmt::join(built_in_names(), ", "), fmt::join(framework_names(), ", ")));
    command
        .add_option("--setup", options.setup_file,
                    "Runs first in each Python worker, to register a device or a kernel")
        ->type_name("FILE.py");
  }

  static void add_call_flags(CLI::App& command, BackendOptions& options) {
    add_list(command, "--set", "FIELD=VALUE", options.pinned,
             "Pin a call field, such as dtype=float64");
    add_seconds(command, "--timeout", options.timeout, "How long one call may take")
        ->capture_default_str()
        ->each([&](const std::string& text) {
          if (command.count("--first-call-timeout") == 0)
            options.first_call_timeout = 10 * std::strtod(text.c_str(), nullptr);
        });
    add_seconds(command, "--first-call-timeout", options.first_call_timeout,
                "How long a first call may take to compile; 300, or ten times a --timeout");
  }

  static void add_judging_flags(CLI::App& command, BackendOptions& options) {
    add_backend_flag(command, options);
    add_list(command, "--known", "FILE", options.known_files,
             "Findings that are understood, and do not fail");
    add_call_flags(command, options);
    command
        .add_option("--baseline", options.baseline,
                    "Findings that this backend shares are inherited, and do not fail")
        ->type_name("NAME");
    command.add_flag("--strict", options.strict, "Fail on warnings too");
  }

  static void add_require_flag(CLI::App& command, BackendOptions& options) {
    add_list(command, "--require", "FIELD=VALUE", options.required,
             "Exit 3 unless a call with this field, or this path, was really tested");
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

  static void add_confirmation_flags(CLI::App& command, ConfirmationOptions& options,
                                     const std::string& default_time) {
    add_list(command, "--compare", "NAME", options.others,
             "A backend that a bug report should cite, in place of the built-in ones");
    add_seconds(command, "--confirm-time", options.time,
                "For running a bug report's scripts and those backends; " + default_time, true);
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
    add_list(command, "--cap", "MEASURE=N", fuzz_.caps,
             "The most frames, batch, classes, label_length, total_frames, elements or cells");
    command.add_option("--shard", fuzz_.shard, "Run only this share of the cases, from 1")
        ->type_name("I/N");
    add_list(command, "--suite", "PATH", fuzz_.campaign.suite,
             "Cases to mutate, in place of the built-in suite");
    command.add_flag("--stop-at-first", fuzz_.stop_at_first, "Stop at the first new finding");
    add_seconds(command, "--shrink-time", fuzz_.shrink_time,
                "For shrinking one bug; and the most that all shrinking adds to --time")
        ->capture_default_str();
    add_confirmation_flags(command, fuzz_.confirmation, "60 for all findings, or 0 without --out");
    add_document_flags(command);
    command.callback([&] {
      if (command.count("--out") + command.count("--confirm-time") == 0)
        fuzz_.confirmation.time = 0;
    });
  }

  static void add_shrinking_flags(CLI::App& command, ShrinkOptions& options) {
    command.add_option("case", options.file, "A case file")->type_name("FILE")->required();
    add_judging_flags(command, options.backend);
    add_seconds(command, "--time", options.time, "Stop shrinking after this long")
        ->capture_default_str();
  }

  void add_shrink() {
    CLI::App& command =
        add_command("shrink", "Make a failing case as small as it can be, and name its trigger",
                    "shrink batch.json -b libtorch -o small.json",
                    [&](Output& output) { return shrink_command(shrink_, output); });
    add_shrinking_flags(command, shrink_);
    command.add_option("-o,--out", shrink_.out, "The shrunk case; NAME.shrunk.json by default")
        ->type_name("FILE");
  }

  void add_report() {
    CLI::App& command = add_command(
        "report", "Shrink a failing case, and write a bug report with scripts that show the fault",
        "report batch.json -b libtorch --out bug",
        [&](Output& output) { return report_command(report_, output); });
    add_shrinking_flags(command, report_.shrink);
    command.add_option("-o,--out", report_.shrink.out, "Where the bug report goes")
        ->type_name("FOLDER")
        ->required();
    add_confirmation_flags(command, report_.confirmation, "300 by default");
  }

  void add_merge() {
    CLI::App& command = add_command("merge", "Make one report of a campaign's shards",
                                    "merge shard-*.json --html night.html",
                                    [&](Output& output) { return merge_command(merge_, output); });
    command.add_option("reports", merge_.files, "What --json wrote")->type_name("FILE")->required();
    add_list(command, "--beside", "FILE", merge_.beside,
             "Another report of the same night; a known finding that showed there is not stale");
    add_document_flags(command);
  }

  void add_accept() {
    CLI::App& command = add_command(
        "accept", "Add a finding to a known-findings file, so that it no longer fails a run",
        "accept bug --known known.json --reason 'The largest kernel holds 1280 states.'",
        [&](Output& output) { return accept_command(accept_, output); });
    const auto add = [&](const char* name, const char* type, std::string& value, const char* help) {
      return command.add_option(name, value, help)->type_name(type);
    };
    Acceptance& said = accept_.acceptance;
    add("source", "PATH", accept_.source, "A finding's folder, or a JSON report")->required();
    add("--finding", "NAME", accept_.finding, "Which one, if the report has several");
    add("--known", "FILE", accept_.known_file, "The file to add to; made if it is missing")
        ->required();
    add("--reason", "TEXT", said.reason, "Why the fault is understood")->required();
    add("--link", "URL", said.link, "Where it is reported");
    add("--id", "NAME", said.id, "The entry's name; the finding's by default");
    add("--versions", "RANGE", said.versions, "Those that have it; this one and later by default");
    command.add_flag("--force", accept_.force, "Accept even a finding that has no trigger");
  }

  void add_selftest() {
    CLI::App& command = add_command(
        "selftest", "Plant faults in a CTC loss one by one, and see that fuzzing finds each",
        "selftest skip-over-repeat",
        [&](Output& output) { return selftest_command(selftest_, output); });
    command.add_option("faults", selftest_.faults, "Faults to plant; all by default")
        ->type_name("NAME");
    add_campaign_flags(command, selftest_.campaign, "0", "20 for each fault");
  }

  void add_bench() {
    CLI::App& command =
        add_command("bench", "Time backends side by side; cpu and libtorch by default",
                    "bench -b cpu -b optax --shape 150,40,28,32",
                    [&](Output& output) { return bench_command(bench_, output); });
    add_backend_flag(command, bench_.backend);
    add_call_flags(command, bench_.backend);
    add_list(command, "--shape", "T,L,C,N", bench_.shapes,
             "Frames, label length, classes and batch size; six usual ones by default");
    add_count(command, "--threads", bench_.threads, 1, 1024, "For each backend; 1 by default");
    add_seconds(command, "--time", bench_.time, "For each shape")->capture_default_str();
  }

  void add_run() {
    CLI::App& command = add_command("run", "Run cases on backends, and judge the results",
                                    "run cases -b libtorch --json report.json",
                                    [&](Output& output) { return run_command(run_, output); });
    command
        .add_option("cases", run_.paths,
                    "Case files, or folders of them; the built-in suite by default")
        ->type_name("PATH");
    add_judging_flags(command, run_.backend);
    add_require_flag(command, run_.backend);
    command.add_flag("-v,--verbose", run_.every_call, "Give each call a row of its own");
    add_document_flags(command);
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
  Destinations destinations_;
  RunOptions run_;
  EvalOptions eval_;
  FuzzOptions fuzz_;
  ShrinkOptions shrink_;
  ReportOptions report_;
  MergeOptions merge_;
  AcceptOptions accept_;
  BackendOptions backends_;
  SelfTestOptions selftest_;
  BenchOptions bench_;
};

ExitStatus guarded_main(int argc, char** argv) {
  try {
    check_limit_variables();
    kill_children_on_signals();
    std::signal(SIGXFSZ, SIG_IGN);  // A write past a limit on size then fails, as on a full disk.
    return CommandLine().execute(argc, argv);
  } catch (const InputError& error) {
    print_error(error);
    return ExitStatus::bad_input;
  } catch (const std::bad_alloc&) {
    print_error({"", "the input is over the limit of this machine's memory", memory_help()});
    return ExitStatus::bad_input;
  } catch (const std::exception& error) {
    print_error({"", error.what()});
    return ExitStatus::did_not_run;
  }
}

}  // namespace
}  // namespace ctc

int main(int argc, char** argv) { return static_cast<int>(ctc::guarded_main(argc, argv)); }
