#pragma once

#include "case/problem.h"
#include "case/recipe.h"

namespace ctc {

// Normal logits times `scale`, which float32 holds exactly, and random labels with blank 0.
inline Problem random_batch(Shape shape, std::size_t label_length, double scale = 1,
                            std::uint64_t seed = 1) {
  Problem problem{.shape = shape, .labels = std::vector(shape.batch, Label(label_length))};
  problem.input_lengths.assign(shape.batch, static_cast<std::int64_t>(shape.frames));
  for (std::size_t i = 0; i < shape.size(); ++i) {
    problem.input.push_back(static_cast<float>(scale * recipe_normal(seed, i)));
  }
  std::uint64_t draw = 0;
  for (Label& label : problem.labels) {
    for (auto& id : label)
      id = static_cast<std::int64_t>(1 + split_mix(~seed, draw++) % (shape.classes - 1));
  }
  return problem;
}

}  // namespace ctc
