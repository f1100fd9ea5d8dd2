// Usage: ctc-conform-worker-plugin FILE
// Serves the user's shared library; see ctc-conform/plugin.h.

#include <ctc-conform/plugin.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include <climits>
#include <filesystem>

#include "backends/host_call.h"
#include "backends/plugin/sanitizer.h"
#include "base/input_error.h"
#include "cpu/evaluation.h"
#include "worker/serve.h"

namespace ctc {
namespace {

constexpr const char* kPath = "host";

template <class Element>
Element* as(std::span<std::byte> buffer) {
  return reinterpret_cast<Element*>(buffer.data());
}

template <class Real, class Function>
int call_plugin(Function* function, const Invocation& in, const Real* grad_output, Real* loss) {
  return function(static_cast<int>(in.shape.frames), static_cast<int>(in.shape.batch),
                  static_cast<int>(in.shape.classes), static_cast<int>(in.label_width),
                  static_cast<int>(in.blank), as<Real>(in.input), as<int>(in.labels),
                  as<int>(in.input_lengths), as<int>(in.label_lengths), grad_output, loss,
                  as<Real>(in.gradient));
}

// The interface has no reduction and no zero_infinity, so they are done round the call, as a
// framework's binding would do them.
template <class Real, class Function>
int call_and_reduce(Function* function, const Invocation& in) {
  if (in.reduction == Reduction::none && !in.zero_infinity) {
    return call_plugin(function, in, as<Real>(in.grad_output), as<Real>(in.loss));
  }
  const Shape& shape = in.shape;
  Problem problem{.shape = shape, .reduction = in.reduction, .zero_infinity = in.zero_infinity};
  problem.grad_output.assign(as<Real>(in.grad_output),
                             as<Real>(in.grad_output) + problem.loss_count());
  std::vector<Real> upstream(shape.batch + 1);
  std::vector<Real> losses(shape.batch + 1, std::numeric_limits<Real>::quiet_NaN());
  for (std::size_t n = 0; n < shape.batch; ++n) {
    problem.labels.emplace_back(as<int>(in.label_lengths)[n]);
    upstream[n] = static_cast<Real>(problem.upstream(n));
  }
  const int status = call_plugin(function, in, upstream.data(), losses.data());
  losses.pop_back();
  for (std::size_t n = 0; n < shape.batch && in.zero_infinity && in.call.requires_grad; ++n) {
    if (losses[n] != std::numeric_limits<Real>::infinity()) continue;
    for (std::size_t t = 0; t < shape.frames; ++t)
      std::fill_n(as<Real>(in.gradient) + shape.offset(t, n), shape.classes, 0);
  }
  encode(in.call.dtype, reduce(problem, {{losses.begin(), losses.end()}}).loss, in.loss);
  return status;
}

std::map<std::string, std::int64_t> limits_in(const ctc_conform_limits& stated) {
  std::map<std::string, std::int64_t> limits{{"frames", stated.frames},
                                             {"input_length", stated.input_length},
                                             {"batch", stated.batch},
                                             {"classes", stated.classes},
                                             {"label_length", stated.label_length},
                                             {"label_width", stated.label_width},
                                             {"total_frames", stated.total_frames},
                                             {"elements", stated.elements},
                                             {"cells", stated.cells}};
  std::erase_if(limits, [](const auto& limit) { return limit.second <= 0; });
  return limits;
}

class PluginBackend final : public Backend {
 public:
  // Absolute, or a bare name would be sought on the library path and not in this folder.
  explicit PluginBackend(const std::string& file)
      : library_(dlopen(std::filesystem::absolute(file).c_str(), RTLD_NOW)) {
    if (library_ == nullptr) {
      const std::string error = dlerror();
      throw InputError(
          "", error,
          error.find("__asan_") == std::string::npos
              ? "give the path of a shared library"
              : "with Clang's sanitizer, add -shared-libasan, and its folder with -rpath");
    }
    float32_ = find<decltype(ctc_conform_loss_f32)>("ctc_conform_loss_f32");
    float64_ = find<decltype(ctc_conform_loss_f64)>("ctc_conform_loss_f64");
    if (float32_ == nullptr) {
      throw InputError(file, "it has no symbol ctc_conform_loss_f32",
                       "include ctc-conform/plugin.h, which exports it with C linkage");
    }
    if (auto* describe = find<decltype(ctc_conform_describe)>("ctc_conform_describe"))
      describe(&declared_);
    if (declared_.unavailable != nullptr) throw InputError("", declared_.unavailable);
    if (declared_.blank < CTC_CONFORM_ANY || declared_.blank > CTC_CONFORM_LAST) {
      throw InputError(file, fmt::format("it declares the blank {}", declared_.blank),
                       "use CTC_CONFORM_ANY, CTC_CONFORM_FIRST or CTC_CONFORM_LAST");
    }
    if (std::abs(declared_.pad_value) > INT_MAX)
      throw InputError(file, "the pad_value that it declares is no int");
  }

  BackendInfo describe() override {
    Conventions conventions{
        .usual_call = {.label_dtype = IntType::int32, .length_dtype = IntType::int32},
        .also_taken = {{"deterministic", {}}, {"cudnn", {}}},
        .largest = limits_in(declared_.limits),
        .blank = static_cast<OnlyBlank>(declared_.blank),
        .needs_usual_pad_value = !std::isnan(declared_.pad_value),
        .is_sanitized = is_sanitized(),
        .infeasible_loss = declared_.infeasible_loss,
        .infeasible_slack = declared_.infeasible_slack,
        .writes_padded_frames = declared_.writes_padded_frames != 0,
        .trusts_caller = declared_.trusts_caller != 0,
        .limits = {"reductions and zero_infinity are done round the call, not by the plugin"}};
    for (std::size_t i = 0; i < kDtypes.size(); ++i)
      conventions.precisions[i] = Precision::all(kDtypes[i]);
    conventions.usual_call.requires_grad = declared_.gradient != 0;
    if (conventions.needs_usual_pad_value)
      conventions.usual_call.pad_value = static_cast<std::int64_t>(declared_.pad_value);
    if (!std::isnan(declared_.frame_pad_value))
      conventions.frame_pad_value = declared_.frame_pad_value;
    if (float64_ != nullptr) conventions.offered["dtype"] = {"float64"};
    if (std::isfinite(declared_.infeasible_loss))
      conventions.exclusions = {{{{"zero_infinity", {true}}}, "its loss is never infinite"}};
    if (declared_.repeatable != 0) conventions.repeatable_paths = {kPath};
    return {declared_.version == nullptr ? "0" : declared_.version, {"cpu"}, conventions};
  }

  void run(const Invocation& in, Reply& reply) override {
    if (!std::in_range<int>(in.blank)) return reply.end(Ending::unsupported, "its blank is an int");
    reply.path = kPath;
    const PoisonedGuards guards(in);
    const int status = in.call.dtype == Dtype::float32 ? call_and_reduce<float>(float32_, in)
                                                       : call_and_reduce<double>(float64_, in);
    if (status == CTC_CONFORM_OK) return report_outputs(in, Precision::all(in.call.dtype), reply);
    reply.end(status == CTC_CONFORM_UNSUPPORTED ? Ending::unsupported : Ending::raised,
              fmt::format("the plugin returned status {}", status));
  }

 private:
  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(dlsym(library_, name));
  }

  void* library_;  // Never closed: the process ends first.
  decltype(&ctc_conform_loss_f32) float32_ = nullptr;
  decltype(&ctc_conform_loss_f64) float64_ = nullptr;
  ctc_conform_conventions declared_{.size = sizeof declared_,
                                    .version = "0",
                                    .infeasible_loss = kInfinity,
                                    .writes_padded_frames = 1,
                                    .gradient = 1,
                                    .pad_value = kNan,
                                    .frame_pad_value = kNan};
};

}  // namespace
}  // namespace ctc

int main(int argc, char** argv) {
  const std::string file = argc > 1 ? argv[1] : ".";
  ctc::restart_if_sanitized(file, argv);
  return ctc::serve([&] { return std::make_unique<ctc::PluginBackend>(file); });
}
