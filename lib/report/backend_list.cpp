#include "report/backend_list.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cmath>

#include "base/text.h"
#include "contract/offer.h"
#include "report/report_json.h"

namespace ctc {
namespace {

std::string line(std::string_view topic, const std::string& text) {
  return fmt::format("  {:<17}{}\n", topic, printable(text));
}

std::string precision_text(const Precision& precision) {
  if (precision == Precision::all(precision.arithmetic))
    return "all in " + name_of(precision.arithmetic);
  return fmt::format("softmax {}, recursion {}, loss {}, gradient {}", name_of(precision.softmax),
                     name_of(precision.arithmetic), name_of(precision.loss),
                     name_of(precision.gradient));
}

std::string conventions_text(const BackendInfo& info) {
  const Conventions& conventions = info.conventions;
  const Call& usual = conventions.usual_call;
  std::string text =
      line("usual call", fmt::format("on {}, with {} {} labels and {} lengths", usual.device,
                                     name_of(usual.label_form), name_of(usual.label_dtype),
                                     name_of(usual.length_dtype)));
  for (const Dtype dtype : kDtypes) {
    if (takes(info, usual, "dtype", name_of(dtype)))
      text += line(name_of(dtype) + " input", precision_text(conventions.precision(dtype)));
  }
  if (!usual.requires_grad) text += line("gradient", "none; it gives only the loss");
  if (conventions.blank != OnlyBlank::any)
    text +=
        line("blank", "the " + name_of(conventions.blank) + " class; classes are swapped to suit");
  if (conventions.needs_usual_pad_value)
    text += line("label padding", fmt::format("always {}", usual.pad_value));
  if (conventions.frame_pad_value)
    text += line("frame padding", fmt::format("always {}", *conventions.frame_pad_value));
  const std::string slack =
      conventions.infeasible_slack > 0 ? fmt::format(" ± {}", conventions.infeasible_slack) : "";
  text += line("infeasible loss", std::isnan(conventions.infeasible_loss)
                                      ? "undocumented, and not judged"
                                      : fmt::format("{}{}", conventions.infeasible_loss, slack));
  if (usual.requires_grad)
    text += line("padded frames",
                 conventions.writes_padded_frames ? "get a zero gradient" : "are left unwritten");
  text += line("log-probs", conventions.normalises ? "are normalised" : "are used as given");
  text += line("invalid calls",
               conventions.trusts_caller ? "are the caller's fault" : "must be rejected");
  text += line("repeatable", conventions.repeatable_paths.empty()
                                 ? "not promised"
                                 : "on " + listed(conventions.repeatable_paths, "and"));
  for (const auto& [name, most] : conventions.largest)
    text += line("limit", fmt::format("{} ≤ {}", name, most));
  for (const std::string& limit : conventions.limits) text += line("limit", limit);
  return text;
}

}  // namespace

std::string backend_list_text(std::span<const BackendStatus> backends) {
  std::string text;
  for (const BackendStatus& backend : backends) {
    if (!text.empty()) text += '\n';
    text += printable(backend.name + " " + (backend.info ? backend.info->version : "cannot run")) +
            '\n';
    if (backend.info) {
      text +=
          line("devices", listed(backend.info->devices, "and")) + conventions_text(*backend.info);
      continue;
    }
    text += line("reason", backend.problem);
    if (!backend.remedy.empty()) text += line("help", backend.remedy);
  }
  return text;
}

Json backend_list_json(std::span<const BackendStatus> backends) {
  Json list = Json::array();
  for (const BackendStatus& backend : backends) list.push_back(backend_json(backend));
  return {{"format", "ctc-conform/backends"}, {"version", 1}, {"backends", list}};
}

}  // namespace ctc
