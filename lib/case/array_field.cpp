#include "case/array_field.h"

#include <nlohmann/json.hpp>

namespace ctc {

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
