// The options and the call fields.

#include <algorithm>
#include <cmath>

#include "fuzz/edits.h"
#include "fuzz/gen.h"

namespace ctc {
namespace {

void maybe(Draw& draw, unsigned percent, const char* field,
           std::initializer_list<FieldValue> values, CallFields& fields) {
  if (draw.chance(percent)) fields[field] = draw.one_of(values);
}

void draw_label_padding(Draw& draw, const Problem& problem, CallFields& fields) {
  if (draw.chance(25)) {
    const std::size_t longest = problem.longest_label();
    fields["label_width"] = static_cast<std::int64_t>(
        longest + draw.one_of<std::size_t>({1, 1, 2, 7, 32 - longest % 32, 300}));
  }
  const auto classes = static_cast<std::int64_t>(problem.shape.classes);
  maybe(draw, 50, "pad_value",
        {-1, -100, problem.blank, classes - 1, classes, 1, INT32_MAX, INT32_MIN}, fields);
}

}  // namespace

void draw_options(Draw& draw, Problem& problem) {
  problem.reduction = draw.weighted<Reduction>(
      {{70, Reduction::none}, {12, Reduction::sum}, {18, Reduction::mean}});
  problem.zero_infinity = draw.chance(20);
  problem.grad_output.clear();
  if (draw.chance(45)) return;
  const auto value = [&] {
    return draw.one_of({0.0, -1.0, 1.0, 2.0, 0.5, -3.0, 0.375, 1024.0, 0x1p-10});
  };
  problem.grad_output.assign(problem.loss_count(), value());
  if (draw.chance(70)) std::ranges::generate(problem.grad_output, value);
}

void draw_dtype(Draw& draw, CallFields& fields) {
  const auto dtype = draw.weighted<Dtype>(
      {{66, Dtype::float32}, {20, Dtype::float64}, {7, Dtype::float16}, {7, Dtype::bfloat16}});
  fields.erase("dtype");
  if (dtype != Dtype::float32) fields["dtype"] = name_of(dtype);
  maybe(draw, is_half(dtype) ? 95 : 5, "autocast", {true}, fields);
}

void draw_placement(Draw& draw, CallFields& fields) {
  std::erase_if(fields, [](const auto& field) { return field.first.ends_with("device"); });
  maybe(draw, 60, "device", {kAnyAccelerator, kAnyAccelerator, kAnyAccelerator, "cpu"}, fields);
  maybe(draw, 2, "device", {"meta"}, fields);
  if (!draw.chance(30)) return;
  for (const char* field : {"label_device", "input_length_device", "label_length_device"}) {
    maybe(draw, 50, field, {"cpu", "cpu", kAnyAccelerator}, fields);
    maybe(draw, 2, field, {"meta"}, fields);
  }
}

CallFields draw_call(Draw& draw, const Problem& problem) {
  CallFields fields;
  draw_dtype(draw, fields);
  draw_placement(draw, fields);
  draw_label_padding(draw, problem, fields);
  maybe(draw, 50, "label_dtype", {"int32", "int64"}, fields);
  maybe(draw, 50, "length_dtype", {"int32", "int64"}, fields);
  maybe(draw, 50, "label_form", {"padded", "concatenated", "concatenated", "sparse"}, fields);
  maybe(draw, 30, "strides", {"permuted", "sliced"}, fields);
  maybe(draw, 15, "api", {"module"}, fields);
  if (!fields.contains("api")) maybe(draw, 30, "length_form", {"list"}, fields);
  if (problem.shape.batch == 1) maybe(draw, 15, "unbatched", {true}, fields);
  maybe(draw, 5, "graph_capture", {true}, fields);
  maybe(draw, 1, "compile", {true}, fields);
  maybe(draw, 5, "deterministic", {true}, fields);
  maybe(draw, 10, "cudnn", {false}, fields);
  maybe(draw, 6, "requires_grad", {false}, fields);
  return fields;
}

// Fast paths have many conditions, which random cases almost never meet all at once.
void aim_at_fast_path(Draw& draw, Specimen& specimen) {
  Problem& problem = specimen.problem;
  const CallFields usual = std::exchange(specimen.fields, {{"device", kAnyAccelerator},
                                                           {"label_form", "concatenated"},
                                                           {"label_dtype", "int32"},
                                                           {"length_dtype", "int32"}});
  maybe(draw, 40, "label_device", {"cpu"}, specimen.fields);
  maybe(draw, 30, "length_form", {"list"}, specimen.fields);
  maybe(draw, 10, "graph_capture", {true}, specimen.fields);
  // Half the time, one condition is left as it was drawn.
  const std::size_t spared = draw.between(0, 7);
  if (spared != 0) swap_classes(problem, problem.blank, 0);
  if (spared != 1 &&
      std::ranges::all_of(problem.input, [](double value) { return std::abs(value) < 1e4; })) {
    std::ranges::fill(problem.input_lengths, problem.shape.frames);
  }
  if ((spared == 2 || spared == 3) && !usual.empty()) {
    const auto field =
        std::next(usual.begin(), static_cast<std::ptrdiff_t>(draw.between(0, usual.size() - 1)));
    specimen.fields[field->first] = field->second;
  }
}

}  // namespace ctc
