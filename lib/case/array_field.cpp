#include "case/array_field.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/input_error.h"
#include "base/text.h"
#include "case/npy.h"
#include "case/recipe.h"

namespace ctc {
namespace {

constexpr std::size_t kRank = 3;
constexpr const char* kRankHelp =
    "the axes are [frames][batch][classes], or [batch][frames][classes] with \"layout\": \"NTC\"";

void append_nested(const JsonField& field, std::size_t axis, Array& array) {
  if (!field.is_list()) {
    field.fail(fmt::format("{} is not a list, but the array needs 3 axes", field.shown()),
               kRankHelp);
  }
  const Json& list = field.json();
  if (array.shape.size() == axis) array.shape.push_back(list.size());
  if (list.size() != array.shape[axis]) {
    field.fail(fmt::format("this list has {}, but the first at its depth has {}",
                           counted(list.size(), "item"), array.shape[axis]),
               "pad the array to a rectangle, and give the true lengths in input_lengths");
  }
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (axis + 1 == kRank && list[i].is_number()) {
      array.values.push_back(list[i].get<double>());  // Spares making a pointer for each number.
      continue;
    }
    const JsonField item(list[i], fmt::format("{}/{}", field.pointer(), i));
    if (axis + 1 < kRank) {
      append_nested(item, axis + 1, array);
    } else {
      if (item.is_list()) item.fail("this is a list, but the array has only 3 axes", kRankHelp);
      array.values.push_back(item.number());
    }
  }
}

Array read_nested(const JsonField& field) {
  Array array;
  append_nested(field, 0, array);
  if (array.shape.size() < kRank) {
    field.fail(field.shown() + " does not show the length of all 3 axes",
               R"(give an empty array as a recipe, such as {"shape": [0, 1, 5], "fill": 0})");
  }
  return array;
}

Array read_npy(const JsonField& field, const std::filesystem::path& folder) {
  field.allow_only({"file"});
  const JsonField name = field.require("file");
  const std::filesystem::path path = folder / name.text();
  std::string place = name.pointer();
  try {
    const std::string bytes = read_file(path);
    place += ": " + path.string();
    return parse_npy(bytes);
  } catch (const InputError& error) {
    throw error.inside(place);
  }
}

Array read_recipe(const JsonField& field) {
  field.allow_only({"shape", "fill", "scale", "seed", "file"});
  Array array;
  const JsonField shape = field.require("shape");
  for (const JsonField& length : shape.items()) array.shape.push_back(length.natural());
  const JsonField fill = field.require("fill");
  const bool normal = fill.json() == "normal";
  if (!normal && fill.is_text() && !fill.text().ends_with("inf") && fill.text() != "nan") {
    fill.fail(fill.shown() + R"( is neither a number nor "normal")");
  }
  const double constant = normal ? 0 : fill.number();
  const double scale = field.find("scale") ? field.require("scale").finite_number() : 1;
  const std::uint64_t seed = field.find("seed") ? field.require("seed").natural() : 0;
  try {
    array.values.resize(checked_size(array.shape));
  } catch (const InputError& error) {
    throw error.inside(shape.pointer());
  }
  for (std::size_t i = 0; i < array.values.size(); ++i) {
    array.values[i] = scale * (normal ? recipe_normal(seed, i) : constant);
  }
  return array;
}

}  // namespace

Array read_array(const JsonField& field, const std::filesystem::path& folder) {
  if (field.is_list()) return read_nested(field);
  if (!field.is_object()) {
    field.fail(
        field.shown() + " is not an array",
        R"(give a nested list, {"file": "x.npy"} or {"shape": [T, N, C], "fill": "normal"})");
  }
  Array array = field.find("file") ? read_npy(field, folder) : read_recipe(field);
  if (array.shape.size() != kRank) {
    field.fail(fmt::format("the shape is {}, but the array needs 3 axes", shape_text(array.shape)),
               kRankHelp);
  }
  return array;
}

Array in_layout(const Problem& problem, std::span<const double> values) {
  const auto [frames, batch, classes] = problem.shape;
  if (problem.layout == Layout::tnc) {
    return {{frames, batch, classes}, {values.begin(), values.end()}};
  }
  return {{batch, frames, classes}, swap_leading_axes(values, problem.shape)};
}

Json nested_json(const Array& array) {
  const Shape shape{array.shape.at(0), array.shape.at(1), array.shape.at(2)};
  Json outer = Json::array();
  for (std::size_t i = 0; i < shape.frames; ++i) {
    Json& middle = outer.emplace_back(Json::array());
    for (std::size_t j = 0; j < shape.batch; ++j) {
      middle.push_back(
          numbers_json(std::span(array.values).subspan(shape.offset(i, j), shape.classes)));
    }
  }
  return outer;
}

}  // namespace ctc
