#include "contract/backend_info.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "case/call_fields.h"

namespace ctc {
namespace {

std::vector<std::string> read_texts(const JsonField& list) {
  std::vector<std::string> texts;
  for (const JsonField& item : list.items()) texts.push_back(item.text());
  return texts;
}

}  // namespace

bool Conventions::promises_repeatability(const std::string& path) const {
  return std::ranges::find(repeatable_paths, path) != repeatable_paths.end();
}

Json backend_info_json(const BackendInfo& info) {
  const Conventions& conventions = info.conventions;
  Json precisions;
  for (const Dtype input : kDtypes) {
    const Precision& precision = conventions.precision(input);
    precisions[name_of(input)] = {{"arithmetic", name_of(precision.arithmetic)},
                                  {"softmax", name_of(precision.softmax)},
                                  {"loss", name_of(precision.loss)},
                                  {"gradient", name_of(precision.gradient)}};
  }
  return {{"version", info.version},
          {"devices", info.devices},
          {"conventions",
           {{"usual_call", fields_json(spell_out(conventions.usual_call))},
            {"precision", precisions},
            {"infeasible_loss", number_json(conventions.infeasible_loss)},
            {"infeasible_slack", conventions.infeasible_slack},
            {"writes_padded_frames", conventions.writes_padded_frames},
            {"normalises", conventions.normalises},
            {"trusts_caller", conventions.trusts_caller},
            {"repeatable_paths", conventions.repeatable_paths},
            {"limits", conventions.limits}}}};
}

BackendInfo read_backend_info(const JsonField& field) {
  const JsonField stated = field.require("conventions");
  Conventions conventions{
      .usual_call = resolve_call(read_call_matrix(stated.require("usual_call")).front()),
      .infeasible_loss = stated.require("infeasible_loss").number(),
      .infeasible_slack = stated.require("infeasible_slack").finite_number(),
      .writes_padded_frames = stated.require("writes_padded_frames").flag(),
      .normalises = stated.require("normalises").flag(),
      .trusts_caller = stated.require("trusts_caller").flag(),
      .repeatable_paths = read_texts(stated.require("repeatable_paths")),
      .limits = read_texts(stated.require("limits"))};
  for (std::size_t i = 0; i < kDtypes.size(); ++i) {
    const JsonField precision = stated.require("precision").require(name_of(kDtypes[i]));
    const auto dtype = [&](const char* key) { return precision.require(key).named<Dtype>(); };
    conventions.precisions[i] = {dtype("arithmetic"), dtype("softmax"), dtype("loss"),
                                 dtype("gradient")};
  }
  return {field.require("version").text(), read_texts(field.require("devices")), conventions};
}

}  // namespace ctc
