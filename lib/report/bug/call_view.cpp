#include "report/bug/call_view.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "case/input_kinds.h"

namespace ctc {
namespace {

using Integers = std::vector<std::int64_t>;

std::string shape_code(const Integers& shape) { return fmt::format("{}", fmt::join(shape, ", ")); }

// A device's name has been checked to hold only letters, digits, "_" and ":".
Json tensor_view(std::string values, const Integers& shape, const std::string& dtype,
                 const std::string& device) {
  static const std::map<std::string, std::string> aten_types{
      {"float32", "kFloat"},     {"float64", "kDouble"}, {"float16", "kHalf"},
      {"bfloat16", "kBFloat16"}, {"int32", "kInt"},      {"int64", "kLong"}};
  const bool on_cpu = device == "cpu";
  const std::string index = device.substr(device_type(device).size());
  return {{"values", std::move(values)},
          {"shape", shape_code(shape)},
          {"is_flat", shape.size() == 1},
          {"dtype", dtype},
          {"aten_type", aten_types.at(dtype)},
          {"device", on_cpu ? "" : device},
          {"tf_device",
           (device_type(device) == "cpu" ? "CPU" : "GPU") + (index.empty() ? ":0" : index)}};
}

void add_labels(const Problem& problem, const Call& call, Syntax syntax, Json& view) {
  const bool padded = call.label_form == LabelForm::padded;
  const std::size_t width = call.padded_width(problem);
  Integers flat;
  Integers lengths;
  Integers sparse_indices;
  for (const Label& label : problem.labels) {
    for (std::int64_t i = 0; i < std::ssize(label) && call.label_form == LabelForm::sparse; ++i)
      sparse_indices.insert(sparse_indices.end(), {std::ssize(lengths), i});
    const std::size_t start = flat.size();
    flat.insert(flat.end(), label.begin(), label.end());
    if (padded) flat.resize(start + width, call.pad_value);
    lengths.push_back(std::ssize(label));
  }
  const Integers shape = padded ? Integers{std::ssize(lengths), static_cast<std::int64_t>(width)}
                                : Integers{std::ssize(flat)};
  view["labels"] =
      tensor_view(list_literal(flat, syntax), shape, name_of(call.label_dtype), call.label_device);
  view["label_width"] = width;
  view["longest_label"] = problem.longest_label();
  view["sparse_indices"] = list_literal(sparse_indices, syntax);
  const Integers length_shape = loss_shape(problem.shape, Reduction::none, call);
  const std::string length_dtype = name_of(call.length_dtype);
  view["input_lengths"] = tensor_view(list_literal(problem.input_lengths, syntax), length_shape,
                                      length_dtype, call.input_length_device);
  view["label_lengths"] = tensor_view(list_literal(lengths, syntax), length_shape, length_dtype,
                                      call.label_length_device);
}

Json upstream_view(const Problem& problem, const Call& call, const Dialect& dialect, Dtype dtype) {
  std::vector<double> upstream(dialect.per_sample ? problem.shape.batch : problem.loss_count());
  for (std::size_t i = 0; i < upstream.size(); ++i)
    upstream[i] = dialect.per_sample ? problem.upstream(i) : problem.grad_output_at(i);
  const Reduction reduction = dialect.per_sample ? Reduction::none : problem.reduction;
  return tensor_view(list_literal(upstream, dtype, dialect.syntax),
                     loss_shape(problem.shape, reduction, call), name_of(dtype), call.device);
}

}  // namespace

bool Dialect::is_batch_major(const Problem& problem, const Call& call) const {
  if (name == "tensorflow")
    return problem.layout == Layout::ntc || call.strides == Strides::permuted;
  return name == "optax" || name == "keras";
}

Json call_view(const Dossier& dossier, const Case& the_case, const Dialect& dialect,
               bool backward) {
  const Call call = dossier.call_of(the_case);
  Problem problem = as_received(the_case.problem, call.dtype);
  const bool batch_major = dialect.is_batch_major(problem, call);
  Integers shape = input_shape(problem.shape, call);
  if (batch_major) {
    problem.input = swap_leading_axes(problem.input, problem.shape);
    std::swap(shape[0], shape[1]);
  }
  const auto classes = static_cast<std::int64_t>(problem.shape.classes);
  Json view{{"input", tensor_view(list_literal(problem.input, call.dtype, dialect.syntax), shape,
                                  name_of(call.dtype), call.device)},
            {"upstream", upstream_view(problem, call, dialect,
                                       dossier.conventions().precision(call.dtype).loss)},
            {"frames", problem.shape.frames},
            {"batch", problem.shape.batch},
            {"classes", classes},
            {"blank", problem.blank},
            {"reduction", name_of(problem.reduction)},
            {"zero_infinity", problem.zero_infinity},
            {"is_logits", problem.kind == InputKind::logits},
            {"batch_major", batch_major},
            {"backward", backward && call.requires_grad},
            {"device_type", device_type(call.device)},
            {"mixes_devices", call.mixes_devices()},
            {"autocast_type", call.dtype == Dtype::float16 ? "float16" : "bfloat16"},
            {"label_filler", std::clamp<std::int64_t>(problem.blank, 0, classes)}};
  add_labels(problem, call, dialect.syntax, view);
  // Mustache compares nothing, so "strides": "sliced" becomes "strides_is_sliced": true.
  CallFields fields = spell_out(call);
  fields["reduction"] = name_of(problem.reduction);
  for (const auto& [name, value] : fields) {
    if (std::holds_alternative<bool>(value)) view[name] = std::get<bool>(value);
    if (std::holds_alternative<std::string>(value)) view[name + "_is_" + to_text(value)] = true;
  }
  return view;
}

}  // namespace ctc
