#include <algorithm>

#include "generate/edits.h"
#include "generate/gen.h"

namespace ctc {
namespace {

// The first, the last or any of so many.
Gen<std::size_t> places(std::size_t count) {
  return gen::oneOf(sizes(0, 0), sizes(count - 1, count - 1), sizes(0, count - 1));
}

// Samples for a new batch, which may take one several times.
Gen<std::vector<std::size_t>> selections(std::size_t batch) {
  const auto counts = gen::weightedOneOf<std::size_t>(
      {{4, gen::element<std::size_t>(1, 1, 2, batch + 1)}, {1, sizes(1, 9)}});
  return gen::mapcat(counts, [=](std::size_t count) {
    return gen::container<std::vector<std::size_t>>(count, places(batch));
  });
}

// Makes a label empty, shorter, one longer, as long as its input, or one longer than that.
void mutate_label_length(Draw& draw, Problem& problem) {
  if (problem.shape.classes < 2) return;
  const std::size_t n = draw(places(problem.shape.batch));
  Label& label = problem.labels[n];
  const std::size_t frames = problem.real_frames(n);
  const std::size_t length =
      draw(gen::element<std::size_t>(0, 1, label.size() / 2, label.size() + 1, frames, frames + 1));
  const bool stop_when_full = draw(chance(60));
  Noise noise(draw);
  label.resize(std::min(label.size(), length));
  while (label.size() < length && (!stop_when_full || frames_needed(label) < frames))
    label.push_back(nonblank(problem, noise.below(problem.shape.classes - 1)));
}

void mutate_input_length(Draw& draw, Problem& problem) {
  const std::size_t n = draw(places(problem.shape.batch));
  problem.input_lengths[n] = static_cast<std::int64_t>(draw(sizes(0, problem.real_frames(n))));
}

enum class Mutation {
  batch_size,
  placement,
  dtype,
  label_length,
  input_length,
  blank,
  options,
  input
};

}  // namespace

void mutate(Draw& draw, TestCall& test) {
  Problem& problem = test.edit_problem();
  if (problem.shape.size() == 0) return;
  static const auto mutations = gen::weightedElement<Mutation>({{5, Mutation::batch_size},
                                                                {4, Mutation::placement},
                                                                {4, Mutation::dtype},
                                                                {5, Mutation::label_length},
                                                                {2, Mutation::input_length},
                                                                {1, Mutation::blank},
                                                                {1, Mutation::options},
                                                                {1, Mutation::input}});
  switch (draw(mutations)) {
    case Mutation::batch_size:
      problem = select_samples(problem, draw(selections(problem.shape.batch)));
      break;
    case Mutation::placement:
      std::erase_if(test.fields, [](const auto& field) { return field.first.ends_with("device"); });
      test.fields.merge(draw(placements()));
      break;
    case Mutation::dtype:
      test.fields.erase("dtype");
      test.fields.merge(draw(dtypes()));
      break;
    case Mutation::label_length: mutate_label_length(draw, problem); break;
    case Mutation::input_length: mutate_input_length(draw, problem); break;
    case Mutation::blank:
      swap_classes(problem, problem.blank,
                   static_cast<std::int64_t>(draw(sizes(0, problem.shape.classes - 1))));
      break;
    case Mutation::options: draw_upstream(draw, draw(options()), problem); break;
    case Mutation::input: draw_any_input(draw, problem); break;
  }
  if (problem.shape.batch != 1) test.fields.erase("unbatched");
  const auto width = test.fields.find("label_width");
  if (width != test.fields.end() &&
      std::cmp_less(std::get<std::int64_t>(width->second), problem.longest_label())) {
    test.fields.erase(width);
  }
}

void invalidate(Draw& draw, std::uint64_t variant, TestCall& test) {
  Problem& problem = test.edit_problem();
  const auto classes = static_cast<std::int64_t>(problem.shape.classes);
  const auto frames = static_cast<std::int64_t>(problem.shape.frames);
  const std::size_t n = draw(places(problem.shape.batch));
  Label& label = problem.labels[n];
  const auto put_label = [&](std::int64_t id) {
    if (label.empty()) label.push_back(id);
    label[draw(places(label.size()))] = id;
  };
  test.fields.erase("label_width");
  switch (variant % 12) {
    case 0: return put_label(classes);
    case 1: return put_label(problem.blank);
    case 2: problem.input_lengths[n] = frames + 1; return;
    case 3:
      std::ranges::fill(problem.labels, Label());
      problem.shape.classes = 0;
      problem.input.clear();
      problem.blank = 0;
      return;
    case 4: problem.input_lengths[n] = draw(gen::elementOf(Label{-1, -1, INT32_MIN})); return;
    case 5: problem.blank = classes; return;
    case 6:
      return put_label(draw(gen::elementOf(
          Label{classes + 1, 256 + classes, 65536 + classes, INT32_MAX, INT32_MIN})));
    case 7:
      if (label.empty()) label.push_back(nonblank(problem, 0));
      test.fields["label_form"] = "padded";
      test.fields["label_width"] = static_cast<std::int64_t>(problem.longest_label()) - 1;
      return;
    case 8:
      problem.input_lengths[n] = draw(gen::elementOf(Label{2 * frames + 7, INT32_MAX}));
      return;
    // Not -1, which a case file takes for the last class.
    case 9: problem.blank = draw(gen::elementOf(Label{-classes - 1, classes + 1000})); return;
    case 10: return put_label(-1);
    default: label.assign(1, problem.blank);
  }
}

}  // namespace ctc
