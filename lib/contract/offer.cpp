#include "contract/offer.h"

#include <algorithm>
#include <utility>

#include "contract/torch_dispatch.h"

namespace ctc {
namespace {

// What an exclusion can ask about: a call field, or a fact of the problem or of the placement.
std::optional<FieldValue> fact_or_field(const std::string& name, const Problem& problem,
                                        const Call& call) {
  if (name == "input") return name_of(problem.kind);
  if (name == "reduction") return name_of(problem.reduction);
  if (name == "zero_infinity") return problem.zero_infinity;
  if (name == "blank_first") return problem.blank == 0;
  if (name == "blank_last") return std::cmp_equal(problem.blank, problem.shape.classes - 1);
  if (name == "mixes_devices") return call.mixes_devices();
  if (name == "full_length") {
    return std::ranges::count(problem.input_lengths, problem.shape.frames) ==
           std::ssize(problem.labels);
  }
  return field_value(call, name);
}

bool is_among(const std::vector<FieldValue>& values, const std::string& name,
              const FieldValue& value) {
  return std::ranges::any_of(
      values, [&](const FieldValue& wanted) { return field_matches(name, wanted, value); });
}

bool applies(const Exclusion& exclusion, const Problem& problem, const Call& call) {
  return std::ranges::all_of(exclusion.when, [&](const auto& condition) {
    const std::optional<FieldValue> value = fact_or_field(condition.first, problem, call);
    return value && is_among(condition.second, condition.first, *value);
  });
}

std::size_t measure(const std::string& name, const Problem& problem, const Call& call) {
  if (name == "label_length") return problem.longest_label();
  if (name == "label_width") return call.padded_width(problem);
  if (name == "frames") return problem.shape.frames;
  if (name == "batch") return problem.shape.batch;
  if (name == "classes") return problem.shape.classes;
  if (name == "total_frames") return problem.shape.frames * problem.shape.batch;
  if (name == "input_length") {
    std::size_t longest = 0;
    for (std::size_t n = 0; n < problem.shape.batch; ++n)
      longest = std::max(longest, problem.real_frames(n));
    return longest;
  }
  return name == "cells" ? problem.cells() : problem.shape.size();
}

}  // namespace

bool takes(const BackendInfo& info, const Call& call, const std::string& name,
           const FieldValue& value) {
  // Only cuDNN reads these two, and it takes every value.
  if (name == "cudnn_entry" || name == "cudnn_algorithm") return true;
  // Lengths in lists are on no device.
  if (name.ends_with("length_device") && call.length_form == LengthForm::list) return true;
  const FieldChoices& also_taken = info.conventions.also_taken;
  if (const auto more = also_taken.find(name); more != also_taken.end()) {
    if (more->second.empty() || is_among(more->second, name, value)) return true;
  }
  if (name.ends_with("device")) {
    // A backend that takes its input on any device checks every tensor's device itself.
    if (also_taken.contains("device")) return true;
    const auto& device = std::get<std::string>(value);
    if (device_type(device) == "cpu" && !same_device(device, "cpu")) return false;
  }
  return info.offers(name, value);
}

std::optional<std::string> why_not_offered(const BackendInfo& info, const Problem& problem,
                                           const Call& call) {
  const Conventions& conventions = info.conventions;
  if (problem.kind == InputKind::scores && conventions.normalises)
    return "it normalises its input, and these log_probs are not normalised";
  if (auto why = why_inexpressible(problem, call)) return why;
  if (conventions.blank != OnlyBlank::any && !problem.has_class(problem.blank))
    return "its blank is always the " + name_of(conventions.blank) + " class";
  for (const Exclusion& exclusion : conventions.exclusions) {
    if (applies(exclusion, problem, call)) return exclusion.reason;
  }
  for (const std::string& name : call_field_names()) {
    const std::optional<FieldValue> value = field_value(call, name);
    if (value && value != field_value(conventions.usual_call, name) &&
        !takes(info, call, name, *value))
      return "it has no call with " + name + "=" + to_text(*value);
  }
  for (const auto& [name, most] : conventions.largest) {
    if (std::cmp_greater(measure(name, problem, call), most))
      return "its limit on " + name + " is " + std::to_string(most);
  }
  if (conventions.follows_torch_dispatch &&
      (call.graph_capture || problem.kind == InputKind::scores))
    return why_path_refuses(problem, call, torch_era(info.version));
  return std::nullopt;
}

}  // namespace ctc
