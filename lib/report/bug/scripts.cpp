#include "report/bug/scripts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "base/quoting.h"
#include "base/text.h"
#include "report/bug/call_view.h"
#include "report/bug/claim.h"
#include "report/render.h"

namespace ctc {
namespace {

constexpr std::size_t kMaxScriptBytes = 4U << 20U;
constexpr double kLeastSecondsForAHang = 5;
constexpr double kSecondsToCompile = 60;  // What a framework may add to its first call.

constexpr const char* kBuildWithLibTorch =
    R"(c++ -std=c++20 repro.cpp -o repro -I"$LIBTORCH"/include{,/torch/csrc/api/include})"
    R"( -Wl,--no-as-needed,--allow-shlib-undefined,-rpath,"$LIBTORCH"/lib)"
    R"( "$LIBTORCH"/lib/lib{torch,torch_cpu,c10}.so)";

std::vector<Dialect> dialects_for(const Dossier& dossier) {
  const std::string family = dossier.family();
  const Dialect torch{.name = "torch", .per_sample = false};
  if (family == "libtorch") return {torch, {"libtorch", Syntax::cpp, false}};
  if (family == "plugin") return {{"plugin"}, {"plugin", Syntax::cpp}};
  if (family == "cudnn") return {{"cudnn", Syntax::cpp}};
  if (family == "tensorflow" || family == "optax" || family == "keras") return {{family}};
  if (family == "torch") return {torch};
  // Only tensors have strides, so a function that is offered none takes NumPy arrays.
  if (family == "python")
    return {dossier.conventions().offered.contains("strides") ? torch : Dialect{"numpy"}};
  return {};
}

std::optional<std::string> why_cannot_show(const Dossier& dossier, const Claim& claim,
                                           const Dialect& dialect) {
  if (dialect.name == "libtorch" && claim.call.graph_capture)
    return "capturing a graph takes CUDA's headers in C++";
  if (claim.check == Check::keeps_memory && dialect.name == "plugin" &&
      dialect.syntax == Syntax::python)
    return "only the C++ program has guard zones round its buffers";
  if (dossier.evidence.result.path == "cpu-fallback" && claim.check == Check::placement)
    return "a fall-back to the CPU changes no output";
  return std::nullopt;
}

std::string shell_path(const std::string& path) {
  return path.starts_with("~/") ? "~/" + shell_word(path.substr(2)) : shell_word(path);
}

std::string python_path(const std::string& path) {
  return path.starts_with('~') ? fmt::format("os.path.expanduser({})", python_string(path))
                               : python_string(path);
}

std::string plugin_file(const Dossier& dossier) {
  const std::string& name = dossier.evidence.backend.name;
  return dossier.identity.abbreviated(name.substr(name.find(':') + 1));
}

std::string build_command(const Dossier& dossier, const Dialect& dialect) {
  if (dialect.syntax == Syntax::python) return "";
  if (dialect.name == "libtorch") return kBuildWithLibTorch;
  if (dialect.name == "cudnn") return "nvcc -std=c++17 repro.cpp -o repro -lcudnn";
  const std::filesystem::path plugin = plugin_file(dossier);
  return fmt::format("c++ -std=c++17 repro.cpp -o repro {} -Xlinker -rpath -Xlinker {}",
                     shell_path(plugin), shell_path(plugin.parent_path() / ""));
}

void add_users_code(const Dossier& dossier, Json& view) {
  const BackendStatus& backend = dossier.evidence.backend;
  if (dossier.family() == "plugin") {
    view["plugin"] = python_path(plugin_file(dossier));
    return;
  }
  const auto parts = split_python_name(backend.name);
  if (!parts) return;
  if (!dossier.setup_file.empty())
    view["setup"] = python_path(dossier.identity.abbreviated(dossier.setup_file));
  if (parts->file.empty()) return;
  view["own"] = {{"file", python_path(dossier.identity.abbreviated(parts->file))},
                 {"name", python_string(parts->function)}};
  for (const std::string option : {"blank", "reduction", "zero_infinity"})
    view["lacks_" + option] =
        std::ranges::count(dossier.conventions().limits, "it has no parameter " + option) > 0;
}

// Identical calls in a row share a function.
Json calls_view(const Dossier& dossier, const Claim& claim, const Dialect& dialect) {
  Json calls = Json::array();
  for (const Case& earlier : dossier.evidence.the_case.preceded_by) {
    const Json view = call_view(dossier, earlier, dialect, true);
    if (calls.empty() || calls.back()["arguments"] != view)
      calls.push_back({{"function", fmt::format("earlier_{}", calls.size() + 1)},
                       {"times", 0},
                       {"arguments", view}});
    calls.back()["times"] = calls.back()["times"].get<int>() + 1;
  }
  const bool backward = claim.phase == Phase::backward || claim.check == Check::keeps_memory;
  calls.push_back(
      {{"function", "call"},
       {"arguments", call_view(dossier, dossier.evidence.the_case, dialect, backward)}});
  return calls;
}

// Code for the loss that the claim is about, from the one that the script's call gives.
std::string loss_code(const Claim& claim, const Dialect& dialect) {
  const Problem& problem = claim.problem;
  const bool python = dialect.syntax == Syntax::python;
  const auto element = [&](std::size_t n) {
    std::string code = fmt::format(fmt::runtime(python ? "float(loss[{}])" : "out.loss[{}]"), n);
    if (!dialect.per_sample || !problem.zero_infinity) return code;
    return fmt::format(
        fmt::runtime(python ? "(0.0 if {0} == inf else {0})" : "({0} == inf ? 0 : {0})"), code);
  };
  if (!dialect.per_sample && loss_shape(problem.shape, problem.reduction, claim.call).empty())
    return python ? "float(loss)" : "out.loss[0]";
  if (claim.where.sample) return element(*claim.where.sample);
  std::vector<std::string> terms;
  for (std::size_t n = 0; n < problem.shape.batch; ++n)
    terms.push_back(number_literal(problem.weight(n)) + " * " + element(n));
  return fmt::format(fmt::runtime(python ? "sum([{}])" : "0.0 + {}"),
                     fmt::join(terms, python ? ", " : " + "));
}

std::string gradient_code(const Claim& claim, const Dialect& dialect) {
  std::size_t t = claim.where.frame.value();
  std::size_t n = claim.where.sample.value();
  const std::size_t first = claim.where.class_index.value();
  if (dialect.syntax == Syntax::cpp) {
    const std::size_t start = claim.problem.shape.offset(t, n) + first;
    return fmt::format("out.gradient.begin() + {}, out.gradient.begin() + {}", start,
                       start + claim.right.size());
  }
  if (dialect.is_batch_major(claim.problem, claim.call)) std::swap(t, n);
  const std::string frame =
      claim.call.unbatched ? fmt::format("gradient[{}]", t) : fmt::format("gradient[{}][{}]", t, n);
  return claim.right.size() == claim.problem.shape.classes
             ? "float(x) for x in " + frame
             : fmt::format("float({}[{}])", frame, first);
}

Json check_view(const Dossier& dossier, const Claim& claim, const Dialect& dialect) {
  const bool forward = claim.phase == Phase::forward;
  const Call& call = claim.call;
  Json view{{"output", forward ? "loss" : "gradient"}};
  if (claim.check == Check::values) {
    Location place = claim.where;
    if (claim.right.size() > 1) place.class_index.reset();
    view.update({{"place", place.describe()},
                 {"got", forward ? loss_code(claim, dialect) : gradient_code(claim, dialect)},
                 {"right", list_literal(claim.right, Dtype::float64, dialect.syntax)},
                 {"bound", fmt::format("{:.3g}", claim.bound)},
                 {"or_more", claim.or_more}});
  } else if (claim.check == Check::placement) {
    const Precision& precision = dossier.conventions().precision(call.dtype);
    const Shape& shape = claim.problem.shape;
    std::vector<std::int64_t> sizes =
        forward ? loss_shape(shape, dialect.per_sample ? Reduction::none : claim.problem.reduction,
                             call)
                : input_shape(shape, call);
    if (!forward && dialect.is_batch_major(claim.problem, call)) std::swap(sizes[0], sizes[1]);
    view["right"] =
        fmt::format("{} {}{}", name_of(forward ? precision.loss : precision.gradient), sizes,
                    dialect.per_sample ? "" : fmt::format(" on {}", device_type(call.device)));
  } else if (claim.check == Check::names_device) {
    for (const std::string& device : call.tensor_devices())
      view["devices"].push_back(device_type(device));
  }
  const std::vector<double>& losses = dossier.evidence.result.verdict.reference_loss;
  std::vector<std::string> shown;
  for (std::size_t i = 0; i < std::min<std::size_t>(losses.size(), 4); ++i)
    shown.push_back(fmt::format("{:.7g}", losses[i]));
  view["right_loss"] =
      fmt::format("{}{}", fmt::join(shown, ", "), losses.size() > shown.size() ? ", ..." : "");
  return view;
}

bool is_one_of(const Claim& claim, std::initializer_list<Check> checks) {
  return std::ranges::find(checks, claim.check) != checks.end();
}

// What the calls need of the script as a whole, such as a helper or a switch that outlasts a call.
void add_needs(Json& view) {
  Json needs;
  for (Json& call : view["calls"]) {
    Json& arguments = call["arguments"];
    const auto has = [&](const char* key) { return arguments.value(key, false); };
    for (const char* key :
         {"strides_is_sliced", "strides_is_permuted", "api_is_module", "autocast"}) {
      if (has(key)) needs[fmt::format("some_{}", key)] = true;
    }
    if (has("deterministic") || !has("cudnn")) needs["sets_switches"] = true;
    if (has("dtype_is_float64")) needs["sets_x64"] = true;
    arguments["is_plain"] = !has("api_is_module") && !has("compile") && !view.contains("own");
    const std::string indent(has("graph_capture") ? 4 : 0, ' ');
    arguments["indent"] = indent;
    arguments["forward_indent"] = indent + (has("autocast") ? "    " : "");
  }
  if (!needs.is_null()) view.update(needs);
}

// An error must be the same one: a slip in the script would raise too.
std::string proof_for(const Dossier& dossier, const Claim& claim) {
  if (claim.check != Check::returns) return kFaultIsThere;
  Finding cause = dossier.evidence.cause;
  if (const std::size_t at = cause.error.find("CUDNN_STATUS_"); at != std::string::npos)
    cause.error = cause.error.substr(at, cause.error.find_first_of(" :,)", at) - at);
  return cause.error_gist();
}

Script write_script(const Dossier& dossier, const Claim& claim, const Dialect& dialect) {
  const bool python = dialect.syntax == Syntax::python;
  const std::string extension = python ? ".py" : ".cpp";
  Script script{.file = "repro" + extension,
                .build = build_command(dossier, dialect),
                .proof = proof_for(dossier, claim)};
  Json view{
      {"calls", calls_view(dossier, claim, dialect)},
      {name_of(claim.check), true},
      {"check", check_view(dossier, claim, dialect)},
      {"is_" + dialect.name, true},
      {"may_die", claim.may_die},
      {"decides", is_one_of(claim, {Check::values, Check::placement, Check::repeats})},
      {"only_returns", is_one_of(claim, {Check::returns, Check::survives, Check::keeps_memory})},
      {"has_earlier", !dossier.evidence.the_case.preceded_by.empty()},
      {"build", script.build},
      {"fault_is_there", kFaultIsThere},
      {"cannot_run", kScriptCannotRun}};
  add_users_code(dossier, view);
  if (dialect.name == "keras") {
    // The path names the engine. It comes from a worker, so it is held to the three that exist.
    for (const std::string engine : {"tensorflow", "jax", "torch"})
      view["on_" + engine] = dossier.evidence.result.path == engine;
  }
  if (dossier.evidence.cause.kind == Kind::timeout) {
    const bool compiles = python && dialect.name != "plugin" && dialect.name != "numpy";
    view["seconds"] = std::lround(std::max(dossier.timeout, kLeastSecondsForAHang) +
                                  (compiles ? kSecondsToCompile : 0));
  }
  add_needs(view);
  view["body"] = render(dialect.name + extension, view, Language::code);
  const std::string code =
      view["body"].get<std::string>() + compact_json(view["check"]) + view.value("setup", "");
  const auto uses = [&](std::initializer_list<const char*> words) {
    return std::ranges::any_of(
        words, [&](const char* word) { return code.find(word) != std::string::npos; });
  };
  view["uses_non_finite"] = uses({"inf,", "inf]", "inf}", "inf ", "nan,", "nan]", "nan}", "nan)"});
  view["uses_cycle"] = uses({"cycle<"});
  view["uses_os"] = uses({"os.path", "os.environ"});
  script.text = render("script" + extension, view, Language::code);
  return script;
}

}  // namespace

void write_scripts(Dossier& dossier) {
  const Claim claim = claim_of(dossier);
  const std::vector<Dialect> dialects = dialects_for(dossier);
  if (dialects.empty())
    dossier.why_no_script.emplace_back(
        "There is no script, since this backend is part of ctc-conform.");
  for (const Dialect& dialect : dialects) {
    std::optional<std::string> why = why_cannot_show(dossier, claim, dialect);
    if (!why) {
      Script script = write_script(dossier, claim, dialect);
      if (script.text.size() <= kMaxScriptBytes) {
        dossier.scripts.push_back(std::move(script));
        continue;
      }
      why = "the case did not shrink enough to be written as code";
    }
    dossier.why_no_script.push_back(fmt::format(
        "There is no repro.{}, since {}.", dialect.syntax == Syntax::python ? "py" : "cpp", *why));
  }
}

}  // namespace ctc
