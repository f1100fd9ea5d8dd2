#include "case/case_reader.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "base/files.h"
#include "base/input_error.h"
#include "base/text.h"
#include "case/array_field.h"
#include "case/input_kinds.h"

namespace ctc {
namespace {

namespace fs = std::filesystem;

// Predecessors may name files, and files may name each other.
constexpr int kMaxPredecessorDepth = 8;
constexpr std::size_t kMaxPredecessors = 100'000;

Case parse_at_depth(std::string_view text, const fs::path& file, int depth);

void read_input(const JsonField& root, const fs::path& folder, Problem& problem) {
  std::optional<JsonField> input;
  for (const InputKind kind : {InputKind::logits, InputKind::log_probs, InputKind::probs}) {
    const auto field = root.find(name_of(kind));
    if (!field) continue;
    if (input)
      field->fail(
          fmt::format("the case has \"{}\" too, but takes one input", name_of(problem.kind)));
    input = field;
    problem.kind = kind;
  }
  if (!input) root.fail(R"(the input is missing: give one of "logits", "log_probs" and "probs")");
  if (const auto layout = root.find("layout")) problem.layout = layout->named<Layout>();
  Array array = read_array(*input, folder);
  problem.shape = {array.shape[0], array.shape[1], array.shape[2]};
  problem.input = std::move(array.values);
  if (problem.layout == Layout::ntc) {
    problem.input = swap_leading_axes(problem.input, problem.shape);
    std::swap(problem.shape.frames, problem.shape.batch);
  }
}

std::vector<JsonField> one_for_each_sample(const JsonField& field, const Problem& problem) {
  std::vector<JsonField> items = field.items();
  if (items.size() == problem.shape.batch) return items;
  std::string help = "give one for each sample";
  if (items.size() == problem.shape.frames) {
    help =
        fmt::format(R"(if the input's first two axes are the other way round, set "layout": "{}")",
                    name_of(problem.layout == Layout::tnc ? Layout::ntc : Layout::tnc));
  }
  field.fail(fmt::format("the list has {}, but the input has {} in layout {}",
                         counted(items.size(), "item"), counted(problem.shape.batch, "sample"),
                         name_of(problem.layout)),
             help);
}

// A list with one number for each loss. A reduced loss is a single one, so a number will do.
std::vector<double> read_per_loss(const JsonField& field, const Problem& problem,
                                  double (JsonField::*read_number)() const) {
  std::vector<JsonField> items{field};
  if (problem.reduction == Reduction::none && (field.is_list() || problem.shape.batch != 1)) {
    items = one_for_each_sample(field, problem);
  } else if (field.is_list()) {
    items = field.items();
    if (items.size() != 1) {
      field.fail(fmt::format("the list has {}, but reduction \"{}\" gives one loss",
                             counted(items.size(), "item"), name_of(problem.reduction)));
    }
  }
  std::vector<double> values;
  values.reserve(items.size());
  for (const JsonField& item : items) values.push_back((item.*read_number)());
  return values;
}

Problem read_problem(const JsonField& root, const fs::path& folder) {
  Problem problem;
  read_input(root, folder, problem);
  const JsonField labels = root.require("labels");
  for (const JsonField& label : labels.items()) {
    if (label.is_list()) continue;
    label.fail(label.shown() + " is not a list",
               "give one list for each sample, as in [[1, 2], [3]]");
  }
  for (const JsonField& label : one_for_each_sample(labels, problem)) {
    problem.labels.push_back(label.integers());
  }
  if (const auto lengths = root.find("input_lengths")) {
    for (const JsonField& length : one_for_each_sample(*lengths, problem)) {
      problem.input_lengths.push_back(length.integer());
    }
  } else {
    problem.input_lengths.assign(problem.shape.batch,
                                 static_cast<std::int64_t>(problem.shape.frames));
  }
  if (const auto blank = root.find("blank")) problem.blank = blank->integer();
  if (problem.blank == -1) problem.blank += static_cast<std::int64_t>(problem.shape.classes);
  if (const auto reduction = root.find("reduction"))
    problem.reduction = reduction->named<Reduction>();
  if (const auto zero = root.find("zero_infinity")) problem.zero_infinity = zero->flag();
  if (const auto upstream = root.find("grad_output")) {
    problem.grad_output = upstream->is_list()
                              ? read_per_loss(*upstream, problem, &JsonField::finite_number)
                              : std::vector(problem.loss_count(), upstream->finite_number());
  }
  return problem;
}

void check_probs(const JsonField& field, const Case& the_case) {
  const Problem& problem = the_case.problem;
  const auto place = [&](std::size_t t, std::size_t n) {
    if (problem.layout == Layout::ntc) std::swap(t, n);
    return fmt::format("{}/{}/{}", field.pointer(), t, n);
  };
  for (std::size_t n = 0; n < problem.shape.batch; ++n) {
    for (std::size_t t = 0; t < problem.real_frames(n); ++t) {
      const auto frame = problem.frame(t, n);
      const auto negative = std::ranges::find_if(frame, [](double value) { return value < 0; });
      if (negative == frame.end()) continue;
      throw InputError(fmt::format("{}/{}", place(t, n), negative - frame.begin()),
                       fmt::format("{} is negative, so it is no probability", *negative),
                       R"(give logarithms as "log_probs" or "logits")");
    }
  }
  if (const auto worst = find_unnormalised_frame(problem, coarsest_dtype(the_case))) {
    throw InputError(
        place(worst->frame, worst->sample),
        fmt::format("the probabilities sum to {:.6g}, but must sum to 1", std::exp(worst->log_sum)),
        R"(normalise each frame, or give their logarithms as "log_probs")");
  }
}

Expectation read_expectation(const JsonField& field, const fs::path& folder,
                             const Problem& problem) {
  field.allow_only({"loss", "gradient", "tolerance", "invalid"});
  Expectation expect;
  if (const auto loss = field.find("loss")) {
    expect.loss = read_per_loss(*loss, problem, &JsonField::number);
  }
  if (const auto gradient = field.find("gradient")) {
    const Array array = read_array(*gradient, folder);
    const Shape shape{array.shape[0], array.shape[1], array.shape[2]};
    Shape wanted = problem.shape;
    if (problem.layout == Layout::ntc) std::swap(wanted.frames, wanted.batch);
    if (shape != wanted) {
      gradient->fail(fmt::format("the shape is {}, but the input's is {}", shape_text(array.shape),
                                 shape_text({wanted.frames, wanted.batch, wanted.classes})));
    }
    expect.gradient =
        problem.layout == Layout::ntc ? swap_leading_axes(array.values, shape) : array.values;
  }
  if (const auto tolerance = field.find("tolerance")) {
    expect.tolerance = tolerance->finite_number();
    if (expect.tolerance < 0)
      tolerance->fail(tolerance->shown() + " is negative, but must be 0 or more");
  }
  if (const auto invalid = field.find("invalid")) {
    expect.invalid = invalid->flag();
    if (expect.invalid && (expect.loss || expect.gradient)) {
      invalid->fail("it is true, but an invalid case has no loss or gradient to expect");
    }
  }
  return expect;
}

Case read_fields(const JsonField& root, const fs::path& file, int depth);

Case read_predecessor(const JsonField& item, const fs::path& file, int depth) {
  if (depth > kMaxPredecessorDepth) {
    item.fail(fmt::format("predecessors nest over the limit of {} levels", kMaxPredecessorDepth),
              "check that no case precedes itself");
  }
  if (!item.is_text()) return read_fields(item, file, depth);
  try {
    const fs::path other = file.parent_path() / item.text();
    return parse_at_depth(read_file(other), other, depth);
  } catch (const InputError& error) {
    throw error.inside(item.pointer());
  }
}

std::vector<Case> read_predecessors(const JsonField& list, const fs::path& file, int depth) {
  std::vector<Case> flat;
  for (const JsonField& item : list.items()) {
    Case earlier = read_predecessor(item, file, depth + 1);
    std::ranges::move(std::exchange(earlier.preceded_by, {}), std::back_inserter(flat));
    flat.push_back(std::move(earlier));
    if (flat.size() > kMaxPredecessors) {
      list.fail(fmt::format("the predecessors are over the limit of {} cases", kMaxPredecessors));
    }
  }
  return flat;
}

Case read_fields(const JsonField& root, const fs::path& file, int depth) {
  root.check_format(kCaseFormat, kCaseVersion);
  for (const std::string& name : call_field_names()) {
    if (const auto stray = root.find(name)) {
      stray->fail(fmt::format("\"{}\" is a call field", name), R"(move it into "call")");
    }
  }
  root.allow_only({"format",      "version",       "name",      "description", "source",
                   "license",     "logits",        "log_probs", "probs",       "layout",
                   "labels",      "input_lengths", "blank",     "reduction",   "zero_infinity",
                   "grad_output", "expect",        "call",      "preceded_by", "sample_ids",
                   "context"});
  const auto text_or = [&](const char* key, const std::string& absent) {
    const auto field = root.find(key);
    return field ? field->text() : absent;
  };
  Case the_case{.name = text_or("name", file.stem().string()),
                .file = file.string(),
                .description = text_or("description", ""),
                .source = text_or("source", ""),
                .license = text_or("license", ""),
                .problem = read_problem(root, file.parent_path())};
  if (const auto ids = root.find("sample_ids")) {
    for (const JsonField& id : one_for_each_sample(*ids, the_case.problem))
      the_case.sample_ids.push_back(id.text());
  }
  if (const auto call = root.find("call")) the_case.calls = read_call_matrix(*call);
  if (const auto probs = root.find("probs")) check_probs(*probs, the_case);
  if (const auto expect = root.find("expect")) {
    the_case.expect = read_expectation(*expect, file.parent_path(), the_case.problem);
  }
  if (const auto earlier = root.find("preceded_by")) {
    the_case.preceded_by = read_predecessors(*earlier, file, depth);
  }
  return the_case;
}

Case parse_at_depth(std::string_view text, const fs::path& file, int depth) {
  try {
    const Json document = parse_json(text);
    return read_fields(JsonField(document), file, depth);
  } catch (const InputError& error) {
    throw error.inside(file.string());
  }
}

}  // namespace

Case read_case(const fs::path& file) { return parse_case(read_file(file), file); }

Case parse_case(std::string_view text, const fs::path& file) {
  return parse_at_depth(text, file, 0);
}

Dtype coarsest_dtype(const Case& the_case) {
  Dtype coarsest = Dtype::float64;
  for (const CallFields& fields : the_case.calls) {
    const Dtype dtype = resolve_call(fields).dtype;
    if (format_of(dtype).unit_roundoff > format_of(coarsest).unit_roundoff) coarsest = dtype;
  }
  return coarsest;
}

}  // namespace ctc
