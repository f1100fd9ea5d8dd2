#include "judge/excerpt.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "judge/finding.h"

namespace ctc {
namespace {

constexpr std::size_t kExcerptSide = 8;
constexpr std::size_t kLabelsShown = 32;

// The finding's class, the blank, and the label's, before any other.
std::vector<std::size_t> telling_classes(const Problem& problem, const Label& label,
                                         const Location& where) {
  std::set<std::size_t> classes;
  const auto add = [&](std::int64_t id) {
    if (problem.has_class(id) && classes.size() < kExcerptSide) classes.insert(id);
  };
  if (where.class_index) classes.insert(*where.class_index);
  add(problem.blank);
  std::ranges::for_each(label, add);
  for (std::size_t id = 0; id < kExcerptSide; ++id) add(static_cast<std::int64_t>(id));
  return {classes.begin(), classes.end()};
}

}  // namespace

std::optional<Excerpt> excerpt_of(const Problem& problem, const Location& where) {
  const std::size_t n = where.sample.value_or(0);
  if (n >= problem.shape.batch) return std::nullopt;
  const Label& label = problem.labels[n];
  const std::size_t end = std::min(
      problem.shape.frames, std::max(kExcerptSide, where.frame.value_or(0) + kExcerptSide / 2));
  Excerpt excerpt{problem.kind, problem.shape, problem.blank, n, problem.input_lengths[n],
                  label.size()};
  std::copy_n(label.begin(), std::min(label.size(), kLabelsShown),
              std::back_inserter(excerpt.label));
  excerpt.first_frame = end - std::min(end, kExcerptSide);
  excerpt.classes = telling_classes(problem, excerpt.label, where);
  for (std::size_t t = excerpt.first_frame; t < end; ++t) {
    std::vector<double>& row = excerpt.values.emplace_back();
    for (const std::size_t c : excerpt.classes) row.push_back(problem.frame(t, n)[c]);
  }
  return excerpt;
}

Json excerpt_json(const Excerpt& excerpt) {
  Json values = Json::array();
  for (const std::vector<double>& row : excerpt.values) values.push_back(numbers_json(row));
  return {{"kind", name_of(excerpt.kind)},
          {"shape", {excerpt.shape.frames, excerpt.shape.batch, excerpt.shape.classes}},
          {"blank", excerpt.blank},
          {"sample", excerpt.sample},
          {"input_length", excerpt.input_length},
          {"label_length", excerpt.label_length},
          {"label", excerpt.label},
          {"first_frame", excerpt.first_frame},
          {"classes", excerpt.classes},
          {"values", std::move(values)}};
}

Excerpt read_excerpt(const JsonField& field) {
  const std::vector<JsonField> shape = field.require("shape").items();
  if (shape.size() != 3) field.require("shape").fail("a shape has three lengths");
  Excerpt excerpt{field.require("kind").named<InputKind>(),
                  {shape[0].natural(), shape[1].natural(), shape[2].natural()},
                  field.require("blank").integer(),
                  field.require("sample").natural(),
                  field.require("input_length").integer(),
                  field.require("label_length").natural()};
  for (const JsonField& id : field.require("label").items()) excerpt.label.push_back(id.integer());
  excerpt.first_frame = field.require("first_frame").natural();
  for (const JsonField& id : field.require("classes").items())
    excerpt.classes.push_back(id.natural());
  for (const JsonField& row : field.require("values").items()) {
    std::vector<double>& values = excerpt.values.emplace_back();
    for (const JsonField& value : row.items()) values.push_back(value.number());
    if (values.size() != excerpt.classes.size()) row.fail("this needs a value for each class");
  }
  return excerpt;
}

}  // namespace ctc
