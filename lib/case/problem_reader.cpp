#include "case/problem_reader.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/text.h"
#include "case/field_names.h"

namespace ctc {
namespace {

Layout read_layout(const JsonField& root, Layout usual) {
  const auto stated = root.find("layout", "logits_time_major");
  if (!stated) return usual;
  if (!root.find("layout")) return stated->flag() ? Layout::tnc : Layout::ntc;
  const std::string name = stated->is_text() ? lowercase(stated->text()) : "";
  if (name == "tbc" || name == "tbv" || name == "time_major") return Layout::tnc;
  if (name == "btc" || name == "btv" || name == "batch_major" || name == "batch_first")
    return Layout::ntc;
  return stated->named<Layout>();
}

std::string other_layout_help(const Problem& problem) {
  return fmt::format(R"(if the input's first two axes are the other way round, set "layout": "{}")",
                     name_of(problem.layout == Layout::tnc ? Layout::ntc : Layout::tnc));
}

// A row of optax's paddings: 0 for each real item, and then 1s.
std::size_t length_under_mask(const JsonField& row) {
  const std::vector<JsonField> marks = row.items();
  const auto padding = std::ranges::find_if(marks, &JsonField::flag);
  const auto stray = std::find_if_not(padding, marks.end(), std::mem_fn(&JsonField::flag));
  if (stray != marks.end())
    stray->fail("this 0 follows a 1, but padding must come last",
                "in optax's paddings, 1 marks padding; invert a mask that marks what is real");
  return padding - marks.begin();
}

// A length, with the place in the case that states it.
struct StatedLength {
  JsonField field;
  std::optional<std::size_t> under_mask;

  [[nodiscard]] std::size_t natural() const { return under_mask ? *under_mask : field.natural(); }
  [[nodiscard]] std::int64_t integer() const {
    return under_mask ? static_cast<std::int64_t>(*under_mask) : field.integer();
  }
};

// From a list, a column of the shape [N, 1], or paddings.
std::vector<StatedLength> read_lengths(const JsonField& field, const Problem& problem) {
  const bool is_mask = lowercase(field.pointer()).ends_with("_paddings");
  std::vector<StatedLength> lengths;
  for (const JsonField& item : one_for_each_sample(field, problem)) {
    if (is_mask) {
      lengths.push_back({item, length_under_mask(item)});
    } else {
      lengths.push_back({item.is_list() && item.json().size() == 1 ? item.items()[0] : item});
    }
  }
  return lengths;
}

std::vector<Label> padded_labels(const std::vector<JsonField>& rows,
                                 const std::vector<StatedLength>& lengths) {
  const bool is_rectangle = std::ranges::all_of(
      rows, [&](const JsonField& row) { return row.json().size() == rows[0].json().size(); });
  std::vector<Label> labels;
  for (std::size_t n = 0; n < rows.size(); ++n) {
    const std::vector<JsonField> row = rows[n].items();
    const std::size_t length = lengths[n].natural();
    // Rows of unequal length are not padded, so what is past the length would be a lost label.
    if (length > row.size() || (length < row.size() && !is_rectangle)) {
      lengths[n].field.fail(
          fmt::format("the length is {}, but {} has {}", length, rows[n].pointer(),
                      counted(row.size(), "label")),
          "pad all rows to one width, no less than any length; or give no lengths");
    }
    Label& label = labels.emplace_back();
    for (const JsonField& id : std::span(row).first(length)) label.push_back(id.integer());
  }
  return labels;
}

std::vector<Label> concatenated_labels(const JsonField& flat, const JsonField& lengths,
                                       const Problem& problem) {
  const std::vector<std::int64_t> ids = flat.integers();
  std::vector<std::size_t> counts;
  double sum = 0;  // A double, so that it cannot wrap.
  for (const StatedLength& length : read_lengths(lengths, problem))
    sum += static_cast<double>(counts.emplace_back(length.natural()));
  if (sum != static_cast<double>(ids.size())) {
    lengths.fail(
        fmt::format("the lengths add up to {:.0f}, but {} has {}", sum, flat.pointer(),
                    counted(ids.size(), "label")),
        "a flat list holds the labels end to end; padded labels need a row for each sample");
  }
  std::vector<Label> labels;
  const std::int64_t* next = ids.data();
  for (const std::size_t count : counts) {
    labels.emplace_back(next, next + count);
    next += count;
  }
  return labels;
}

std::vector<Label> read_labels(const JsonField& root, ArrayReader& arrays, const Problem& problem,
                               bool has_batch_axis) {
  const auto stated = root.find_any(kLabelsNames);
  const JsonField field = arrays.inlined(stated ? *stated : root.require("labels"));
  const auto lengths = arrays.inlined(root.find_any(kLabelLengthsNames));
  if (!field.is_list()) field.fail(field.shown() + " is not a list");

  if (std::ranges::any_of(field.json(), &Json::is_array)) {
    const std::vector<JsonField> rows = one_for_each_sample(field, problem);
    if (lengths) return padded_labels(rows, read_lengths(*lengths, problem));
    std::vector<Label> labels(rows.size());
    std::ranges::transform(rows, labels.begin(), &JsonField::integers);
    return labels;
  }
  // As in PyTorch, the flat label of an input with no batch axis may be padded.
  if (lengths && !has_batch_axis) return padded_labels({field}, read_lengths(*lengths, problem));
  if (lengths) return concatenated_labels(field, *lengths, problem);
  if (problem.shape.batch == 1) return {field.integers()};
  if (problem.shape.batch == 0 && field.json().empty()) return {};
  field.fail(fmt::format("this is one flat list, but the input has {} in layout {}",
                         counted(problem.shape.batch, "sample"), name_of(problem.layout)),
             problem.shape.frames == 1
                 ? other_layout_help(problem)
                 : R"(give one list for each sample, as in [[1, 2], [3]], or add "label_lengths")");
}

// keras.losses.CTC takes no lengths, and its labels are padded with the blank or with -1.
void strip_padding(Problem& problem) {
  for (Label& label : problem.labels) {
    while (!label.empty() && (label.back() == problem.blank || label.back() < 0)) label.pop_back();
  }
}

}  // namespace

std::pair<InputKind, JsonField> find_input(const JsonField& root) {
  std::optional<std::pair<InputKind, JsonField>> input;
  const char* earlier = "";
  for (const char* name : {"logits", "log_probs", "probs", "y_pred"}) {
    const auto field = root.find(name);
    if (!field) continue;
    if (input) field->fail(fmt::format("the case has \"{}\" too, but takes one input", earlier));
    input.emplace(find_named<InputKind>(name).value_or(framework_defaults(root).prediction),
                  *field);
    earlier = name;
  }
  if (!input) root.fail(R"(the input is missing: give one of "logits", "log_probs" and "probs")");
  return *input;
}

Problem read_problem(const JsonField& root, ArrayReader& arrays) {
  const auto [kind, input] = find_input(root);
  const FrameworkDefaults defaults = framework_defaults(root);
  Problem problem{
      .kind = kind, .layout = read_layout(root, defaults.layout), .blank = defaults.blank};
  Frames frames = arrays.frames(input, problem.layout, arrays.budget().bytes_for_an_input());
  problem.shape = frames.shape;
  problem.input = std::move(frames.values);
  problem.labels = read_labels(root, arrays, problem, frames.has_batch_axis);

  problem.input_lengths.assign(problem.shape.batch,
                               static_cast<std::int64_t>(problem.shape.frames));
  if (const auto lengths = arrays.inlined(root.find_any(kInputLengthsNames))) {
    std::ranges::transform(read_lengths(*lengths, problem), problem.input_lengths.begin(),
                           &StatedLength::integer);
  }
  if (const auto blank = root.find_any(kBlankNames)) problem.blank = blank->integer();
  if (problem.blank == -1) problem.blank += static_cast<std::int64_t>(problem.shape.classes);
  if (root.find("y_true") && !root.find_any(kLabelLengthsNames)) strip_padding(problem);
  if (const auto reduction = root.find("reduction"))
    problem.reduction = reduction->named<Reduction>();
  if (const auto zero = root.find("zero_infinity")) problem.zero_infinity = zero->flag();
  if (const auto upstream = arrays.inlined(root.find("grad_output"));
      upstream && upstream->is_list()) {
    for (const JsonField& item : one_for_each_loss(*upstream, problem))
      problem.grad_output.push_back(item.finite_number());
  } else if (upstream) {
    problem.grad_output.assign(problem.loss_count(), upstream->finite_number());
  }
  return problem;
}

std::vector<JsonField> one_for_each_sample(const JsonField& field, const Problem& problem) {
  if (!field.is_list() && problem.shape.batch == 1) return {field};
  if (!field.is_list() || field.json().size() == problem.shape.batch) return field.items();
  field.fail(fmt::format("the list has {}, but the input has {} in layout {}",
                         counted(field.json().size(), "item"),
                         counted(problem.shape.batch, "sample"), name_of(problem.layout)),
             field.json().size() == problem.shape.frames
                 ? other_layout_help(problem)
                 : R"(give one for each sample; "layout" says which axis is the batch)");
}

std::vector<JsonField> one_for_each_loss(const JsonField& field, const Problem& problem) {
  if (problem.reduction == Reduction::none) return one_for_each_sample(field, problem);
  if (!field.is_list()) return {field};
  if (field.json().size() != 1) {
    field.fail(fmt::format("the list has {}, but reduction \"{}\" gives one loss",
                           counted(field.json().size(), "item"), name_of(problem.reduction)));
  }
  return field.items();
}

}  // namespace ctc
