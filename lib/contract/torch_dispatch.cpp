#include "contract/torch_dispatch.h"

#include <algorithm>
#include <sstream>
#include <utility>

#include "base/text.h"

namespace ctc {
namespace {

using Condition = CudnnCondition;
using Conditions = std::vector<CudnnCondition>;

bool is_on_gpu(const std::string& device) { return device_type(device) == "cuda"; }

// Whether `test(Tn, label)` holds for some sample.
template <class Test>
bool some_sample(const Problem& problem, Test test) {
  for (std::size_t n = 0; n < problem.shape.batch; ++n) {
    if (test(problem.input_lengths[n], problem.labels[n])) return true;
  }
  return false;
}

bool is_met(Condition condition, const Problem& problem, const Call& call) {
  switch (condition) {
    case Condition::enabled: return call.cudnn;
    case Condition::blank_first: return problem.blank == 0;
    case Condition::float32:
      return call.dtype == Dtype::float32 ||
             (is_half(call.dtype) && call.autocast && problem.kind == InputKind::logits);
    case Condition::concatenated_labels: return call.label_form == LabelForm::concatenated;
    case Condition::int32_labels: return call.label_dtype == IntType::int32;
    case Condition::contiguous_labels: {
      std::size_t count = 0;
      for (const Label& label : problem.labels) count += label.size();
      return call.strides != Strides::sliced || count < 2;
    }
    case Condition::short_labels: return problem.longest_label() <= kLongestCudnnLabel;
    case Condition::int32_length_tensors:
      return call.length_form == LengthForm::tensor && call.length_dtype == IntType::int32;
    case Condition::batched: return !call.unbatched;
    case Condition::labels_on_host: return device_type(call.label_device) == "cpu";
    case Condition::full_length:
      return std::ranges::count(problem.input_lengths, problem.shape.frames) ==
             std::ssize(problem.labels);
    case Condition::labels_fit_frames: break;
  }
  return !some_sample(
      problem, [](std::int64_t frames, const Label& label) { return std::ssize(label) > frames; });
}

std::string failures_text(const Conditions& unmet) {
  constexpr std::array kFailures{"cuDNN is off",
                                 "the blank is not 0",
                                 "the input is not float32",
                                 "the labels are not concatenated",
                                 "the labels are not int32",
                                 "the labels are not contiguous",
                                 "a label is longer than 255",
                                 "the lengths are not int32 tensors",
                                 "the input is unbatched",
                                 "the labels are not on the CPU",
                                 "a sample is shorter than T",
                                 "a label is longer than its frames"};
  static_assert(kFailures.size() == enum_names(Condition()).size());
  std::vector<std::string> failures;
  for (const Condition condition : unmet)
    failures.emplace_back(kFailures.at(static_cast<std::size_t>(condition)));
  return listed(failures, "and");
}

std::vector<std::string> cudnn_hazards(const Problem& problem) {
  const auto is_infeasible = [](std::int64_t frames, const Label& label) {
    return std::cmp_greater(frames_needed(label), frames);
  };
  if (!some_sample(problem, is_infeasible)) return {};
  return {
      "an infeasible sample reaches cuDNN, which leaves its gradient unwritten; zero_infinity "
      "may not apply (pytorch/pytorch#176910)"};
}

Dispatch to_v8(const Problem& problem, const Call& call, TorchEra era) {
  Dispatch dispatch{"cudnn-v8",
                    "the input is float32 with blank 0, and the concatenated labels and the length "
                    "tensors are int32",
                    cudnn_hazards(problem)};
  const auto beware = [&](bool applies, const char* hazard) {
    if (applies) dispatch.hazards.emplace_back(hazard);
  };
  const bool frames_on_gpu = is_on_gpu(call.input_length_device);
  beware(!frames_on_gpu,
         "releases up to mid-2025 fail on lengths that are on the CPU (pytorch/pytorch#152421)");
  beware(frames_on_gpu && !is_on_gpu(call.label_length_device),
         "the label lengths stay on the CPU, so cuDNN gets a host pointer");
  if (!call.graph_capture) return dispatch;
  beware(era == TorchEra::v2_5,
         "under capture, any earlier call that failed a length check turns cuDNN off "
         "(pytorch/pytorch#130071)");
  const auto is_long = [](auto frames) { return std::cmp_greater(frames, kLongestCudnnLabel); };
  beware(era == TorchEra::from_2_6 && std::ranges::any_of(problem.input_lengths, is_long),
         "under capture, 256 frames or more trip a device assertion that is meant for labels");
  return dispatch;
}

std::string why_native(const Conditions& against_v8, const Conditions& against_legacy,
                       bool has_v8) {
  Conditions against_both;
  std::ranges::set_intersection(against_v8, against_legacy, std::back_inserter(against_both));
  if (!against_both.empty()) return "not cuDNN, since " + failures_text(against_both);
  if (!has_v8) return "not cuDNN, since " + failures_text(against_legacy);
  return "not cuDNN v8, since " + failures_text(against_v8) + "; not legacy cuDNN, since " +
         failures_text(against_legacy);
}

Dispatch follow_rules(const Problem& problem, const Call& call, TorchEra era) {
  if (!is_on_gpu(call.device))
    return {"native-" + std::string(device_type(call.device)), "the input is not on a GPU"};
  const Conditions against_legacy = unmet_conditions(CudnnEntry::legacy, problem, call);
  Conditions against_v8 = unmet_conditions(CudnnEntry::v8, problem, call);
  // Under capture the lengths cannot be read.
  if (call.graph_capture && era >= TorchEra::from_2_6) {
    std::erase(against_v8, Condition::short_labels);
    std::erase(against_v8, Condition::labels_fit_frames);
  }
  const bool has_v8 = era != TorchEra::before_2_5;
  if (has_v8 && against_v8.empty()) return to_v8(problem, call, era);
  if (against_legacy.empty()) {
    return {"cudnn-legacy",
            "the input is float32 with blank 0, the concatenated labels are int32 on the CPU, and "
            "every sample has all T frames",
            cudnn_hazards(problem)};
  }
  Dispatch native{"native-cuda", why_native(against_v8, against_legacy, has_v8)};
  if (!has_v8 && against_legacy == Conditions{Condition::labels_on_host}) {
    native.hazards.emplace_back(
        "older releases pick cuDNN all the same, and raise \"Expected tensor to have CPU Backend\" "
        "(k2-fsa/icefall#1485)");
  }
  return native;
}

std::optional<std::string> why_not_capturable(const Call& call, const std::string& path,
                                              TorchEra era) {
  if (!is_on_gpu(call.device) || call.mixes_devices())
    return "a graph needs every tensor on one GPU";
  if (era == TorchEra::from_2_11)
    return "from 2.11, ctc_loss copies the labels to the host, which no graph can capture";
  if (path == "cudnn-v8") return std::nullopt;
  return "the path " + path + " reads lengths on the host, which no graph can capture";
}

}  // namespace

TorchEra torch_era(const std::string& version) {
  std::pair<int, int> number;
  char point = 0;
  std::istringstream(version) >> number.first >> point >> number.second;
  if (number >= std::pair(2, 11)) return TorchEra::from_2_11;
  if (number == std::pair(2, 5)) return TorchEra::v2_5;
  return number < std::pair(2, 5) ? TorchEra::before_2_5 : TorchEra::from_2_6;
}

std::string torch_versions(TorchEra first, TorchEra last) {
  if (first == TorchEra::v2_5 && last == first) return "==2.5";
  const std::array<std::string, kTorchEras.size()> starts{"", "2.5", "2.6", "2.11"};
  const std::string from = ">=" + starts.at(static_cast<std::size_t>(first));
  if (last == kTorchEras.back()) return first == kTorchEras.front() ? "*" : from;
  const std::string below = "<" + starts.at(static_cast<std::size_t>(last) + 1);
  return first == kTorchEras.front() ? below : from + "," + below;
}

std::string path_family(const std::string& path) {
  std::string kernel = path.substr(0, path.find('+'));
  if (kernel == "cudnn-v8" || kernel == "cudnn-legacy" || kernel == "unknown-cuda") return "cudnn";
  // cuDNN called directly, as in "v8-deterministic". Its two algorithms are different code.
  for (const std::string_view entry : {"v8-", "legacy-"}) {
    if (kernel.starts_with(entry)) return "cudnn-" + kernel.substr(entry.size());
  }
  return kernel;
}

const Conditions& conditions_of(CudnnEntry route) {
  const auto with = [](Condition one, Condition another) {
    return Conditions{Condition::enabled,
                      Condition::blank_first,
                      Condition::float32,
                      Condition::concatenated_labels,
                      Condition::int32_labels,
                      Condition::contiguous_labels,
                      Condition::short_labels,
                      one,
                      another,
                      Condition::labels_fit_frames};
  };
  static const Conditions v8 = with(Condition::int32_length_tensors, Condition::batched);
  static const Conditions legacy = with(Condition::labels_on_host, Condition::full_length);
  return route == CudnnEntry::v8 ? v8 : legacy;
}

Conditions unmet_conditions(CudnnEntry route, const Problem& problem, const Call& call) {
  Conditions unmet = conditions_of(route);
  std::erase_if(unmet, [&](Condition condition) { return is_met(condition, problem, call); });
  return unmet;
}

Dispatch predict_dispatch(const Problem& problem, const Call& call, TorchEra era) {
  Dispatch dispatch = follow_rules(problem, call, era);
  if (!call.graph_capture) return dispatch;
  if (auto why = why_not_capturable(call, dispatch.path, era)) dispatch.hazards.push_back(*why);
  return dispatch;
}

std::optional<std::string> why_path_refuses(const Problem& problem, const Call& call,
                                            TorchEra era) {
  const std::string path = follow_rules(problem, call, era).path;
  if (problem.kind == InputKind::scores && path.starts_with("cudnn"))
    return "it would go to cuDNN, which normalises its input, and these log_probs are not "
           "normalised";
  return call.graph_capture ? why_not_capturable(call, path, era) : std::nullopt;
}

}  // namespace ctc
