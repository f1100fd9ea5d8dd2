// The sizes of the cases that no plan decides. Most faults need one large axis and no more, so one
// is stretched at a time, and each doubling of it is drawn less often.

#include <algorithm>

#include "generate/gen.h"

namespace ctc {
namespace {

Gen<Shape> shapes(Gen<std::size_t> frames, Gen<std::size_t> batch, Gen<std::size_t> classes) {
  return gen::build<Shape>(gen::set(&Shape::frames, std::move(frames)),
                           gen::set(&Shape::batch, std::move(batch)),
                           gen::set(&Shape::classes, std::move(classes)));
}

using LabelLengths = Gen<std::size_t> (*)(std::size_t frames);

Gen<Extent> with_labels(Gen<Shape> shape, LabelLengths lengths) {
  return gen::mapcat(std::move(shape), [=](Shape chosen) {
    return gen::map(lengths(chosen.frames), [=](std::size_t length) {
      return Extent{chosen, length};
    });
  });
}

Gen<std::size_t> roomy_lengths(std::size_t frames) {
  return sizes(std::min<std::size_t>(frames, 1), (frames + 1) / 2);
}

// From 0 to one more than the frames can hold.
Gen<std::size_t> any_lengths(std::size_t frames) {
  return gen::weightedOneOf<std::size_t>(
      {{50, roomy_lengths(frames)},
       {28, sizes(0, frames)},
       {22, gen::weightedElement<std::size_t>({{12, frames}, {6, 0}, {4, frames + 1}})}});
}

Gen<std::size_t> short_lengths(std::size_t frames) {
  return log_sizes(1, frames > 4096 ? 3 : std::min<std::size_t>(frames / 2, 24));
}

Gen<std::size_t> spoken_lengths(std::size_t frames) {
  return sizes(frames / 10 + 1, frames / 3 + 1);
}

Gen<Extent> up_to(const Shape& most) {
  const auto or_degenerate = [](std::size_t per_mille, std::size_t least, std::size_t high) {
    return gen::weightedOneOf<std::size_t>(
        {{per_mille, gen::just(least - 1)}, {1000 - per_mille, sizes(least, high)}});
  };
  return with_labels(shapes(or_degenerate(5, 1, most.frames), or_degenerate(5, 1, most.batch),
                            or_degenerate(30, 2, most.classes)),
                     any_lengths);
}

Gen<Extent> within_cells(Gen<Extent> extent, std::size_t cells) {
  return gen::map(std::move(extent), [=](Extent chosen) {
    return cut_to({{Measure::cells, cells}}, chosen);
  });
}

// From just below 2^octave. Each further octave has `percent` of the chance of the one before.
Gen<std::size_t> long_lengths(unsigned octave, unsigned last_octave, std::size_t percent) {
  const std::size_t power = std::size_t{1} << octave;
  Gen<std::size_t> here = gen::weightedOneOf<std::size_t>(
      {{6, edge_sizes(power, 2 * power - 2)}, {1, gen::just(power - 1)}});
  if (octave == last_octave) return here;
  return gen::weightedOneOf<std::size_t>(
      {{100 - percent, here}, {percent, long_lengths(octave + 1, last_octave, percent)}});
}

Gen<Extent> long_labels(Gen<std::size_t> lengths) {
  return gen::mapcat(std::move(lengths), [](std::size_t length) {
    const auto frames =
        gen::weightedOneOf<std::size_t>({{1, gen::just(length)},
                                         {6, sizes(length + 1, length + length / 4 + 2)},
                                         {length < 256 ? 3 : 0, gen::just(2 * length + 1)}});
    const auto batch = length > 128 ? gen::element<std::size_t>(1, 1, 1, 2) : sizes(1, 3);
    const auto classes = gen::weightedOneOf<std::size_t>({{3, sizes(3, 8)}, {1, log_sizes(2, 64)}});
    return gen::map(shapes(frames, batch, classes), [=](Shape shape) {
      return Extent{shape, length};
    });
  });
}

// A label's cost is the square of its length, so long ones are rarer than other long axes.
Gen<Extent> stretched(unsigned first_octave) {
  const auto length = long_lengths(first_octave, 16, 60);
  const auto frames = gen::weightedOneOf<std::size_t>({{1, sizes(2, 4)}, {1, sizes(2, 10)}});
  const auto batch = sizes(1, 3);
  const auto classes = sizes(3, 8);
  const auto label_length = gen::weightedOneOf<std::size_t>(
      {{400, long_lengths(first_octave, 9, 50)}, {1, sizes(1023, 1024)}});
  return gen::oneOf(long_labels(label_length),
                    with_labels(shapes(length, batch, classes), short_lengths),
                    with_labels(shapes(frames, length, classes), roomy_lengths),
                    with_labels(shapes(frames, batch, length), roomy_lengths));
}

// Characters, word pieces or a large vocabulary, at some frames for each label.
Gen<Extent> as_in_training(Gen<std::size_t> frames) {
  return with_labels(
      shapes(std::move(frames), gen::oneOf(sizes(1, 128), log_sizes(1, 128), log_sizes(1, 16)),
             gen::weightedElement<std::size_t>(
                 {{6, 29}, {6, 32}, {2, 100}, {3, 500}, {2, 1025}, {1, 5000}})),
      spoken_lengths);
}

Gen<Extent> default_extents() {
  // Every axis is middling, for faults that need several of them, or their product.
  const auto middling =
      with_labels(shapes(edge_sizes(2, 512), edge_sizes(2, 128), edge_sizes(2, 512)), any_lengths);
  return gen::weightedOneOf<Extent>({{450, up_to({8, 3, 5})},
                                     {330, up_to({24, 5, 12})},
                                     {55, within_cells(middling, 1U << 14U)},
                                     {3, within_cells(middling, 1U << 19U)},
                                     {4, as_in_training(log_sizes(2, 24))},
                                     {158, stretched(3)}});
}

Gen<Extent> large_extents() {
  const auto frames = gen::element<std::size_t>(10'001, 16'385, 20'000);
  return gen::weightedOneOf<Extent>(
      {{1, with_labels(shapes(frames, sizes(1, 2), sizes(3, 4)), short_lengths)},
       {1, long_labels(edge_sizes(255, 4096))},
       {1, stretched(9)},
       {3, within_cells(as_in_training(edge_sizes(64, 2000)), 16'000'000)}});
}

}  // namespace

const Gen<Extent>& extents(Profile profile) {
  static const std::array all{up_to({8, 2, 5}), default_extents(), large_extents()};
  return all.at(static_cast<std::size_t>(profile));
}

}  // namespace ctc
