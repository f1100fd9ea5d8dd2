// The input. RapidCheck's floats are never NaN or infinite, and have no likeness to a model's
// output, so generators choose the family and its parameters, and noise fills the tensor.

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/platform.h"
#include "generate/gen.h"

namespace ctc {
namespace {

// From this size, inputs are ones that float32 holds, which saves the judge a copy.
constexpr std::size_t kRoundedFrom = 1U << 16U;

// Where exp rounds away, goes subnormal, overflows or vanishes, in each precision.
const Gen<double>& gaps() {
  static const auto all =
      gen::apply([](double edge, int beyond) { return edge + (beyond < 2 ? beyond : edge / 8); },
                 gen::element(10.0, 12.0, 17.0, 20.0, 37.0, 50.0, 88.0, 89.0, 104.0, 150.0, 336.0,
                              710.0, 746.0, 1e3, 1e4, 2e5),
                 gen::element(0, 0, 1, 2));
  return all;
}

const Gen<double>& mask_values() {
  static const auto all = gen::weightedElement<double>({{16, -kInfinity},
                                                        {1, -1e4},
                                                        {1, -1e9},
                                                        {1, -65504},
                                                        {1, std::numeric_limits<float>::lowest()}});
  return all;
}

struct Spread {
  double scale = 1;  // Of the noise.
  double gap = 0;
};

Gen<Spread> spreads(Family family) {
  const auto both = [](Gen<double> scale, Gen<double> gap) {
    return gen::build<Spread>(gen::set(&Spread::scale, std::move(scale)),
                              gen::set(&Spread::gap, std::move(gap)));
  };
  static const auto scales = gen::weightedElement<double>({{70, 1}, {12, 3}, {6, 0.1}, {3, 0}});
  static const auto speech = both(gen::element(1.0, 1.0, 1.5), gen::element(4.0, 5.0, 7.0, 10.0));
  static const auto confident = both(
      gen::weightedOneOf<double>({{4, scales}, {1, gen::just(0.1)}}),
      gen::weightedOneOf<double>({{7, gen::element(4.0, 7.0, 10.0, 17.0, 17.0)}, {3, gaps()}}));
  static const auto normal =
      both(gen::weightedOneOf<double>(
               {{88, scales}, {12, gen::map(gaps(), [](double gap) { return gap / 4; })}}),
           gen::just(0.0));
  static const auto other = both(scales, gaps());
  if (is_speech(family)) return speech;
  if (family == Family::confident) return confident;
  return family == Family::normal ? normal : other;
}

void fill_with_noise(Family family, double scale, Noise& noise, Problem& problem) {
  resize_large(problem.input, problem.shape.size());
  if (family == Family::ties) {
    for (double& value : problem.input) value = static_cast<double>(noise.below(3));
  } else if (family != Family::uniform) {
    for (double& value : problem.input) value = scale * noise.normal();
  }
}

void open_gaps(Family family, double gap, std::size_t n, Noise& noise, Problem& problem) {
  const std::size_t classes = problem.shape.classes;
  if (is_speech(family))
    return raise_spikes(spoken_path(problem, n, family, noise), gap, n, noise, problem);
  for (std::size_t t = 0; family == Family::huge_gaps && t < problem.shape.frames; ++t) {
    if (t != 0 && noise.below(3) != 0) continue;
    const std::size_t c = noise.below(classes);
    problem.frame(t, n)[c] += noise.below(2) == 0 ? gap : -gap;
  }
  if (family != Family::confident && family != Family::confidently_wrong) return;
  const std::vector<std::int64_t> path = spoken_path(problem, n, family, noise);
  const std::size_t wrong_frame = path.empty() ? 0 : noise.below(path.size());
  const bool wrong_throughout = noise.below(3) == 0;
  for (std::size_t t = 0; t < path.size(); ++t) {
    const bool wrong =
        family == Family::confidently_wrong && (wrong_throughout || t == wrong_frame);
    const std::size_t miss = wrong ? 1 + noise.below(std::max<std::size_t>(classes, 2) - 1) : 0;
    problem.frame(t, n)[(path[t] + miss) % classes] += gap;
    // A model may be sure of the label, and yet not of the frame in which a sound starts.
    const bool may_start_here = t + 1 < path.size() && path[t] == problem.blank &&
                                path[t + 1] != problem.blank &&
                                (t == 0 || path[t - 1] != path[t + 1]);
    if (may_start_here && !wrong && noise.below(2) == 0) problem.frame(t, n)[path[t + 1]] += gap;
  }
}

// A softmax ignores a shift only if it subtracts each frame's own largest logit. So there is one
// shift for the whole batch, one for each sample, or one for each frame.
void shift(Draw& draw, double size, Noise& noise, Problem& problem) {
  const Shape& shape = problem.shape;
  std::vector<double> shifts(
      draw(gen::element<std::size_t>(1, shape.batch, shape.batch, shape.frames * shape.batch)));
  const std::size_t first = noise.below(2);
  for (std::size_t i = 0; i < shifts.size(); ++i)
    shifts[i] = std::array{size, -size, 0.0}[i < 2 ? (first + i) % 2 : noise.below(3)];
  for (std::size_t row = 0; row < shape.frames * shape.batch; ++row) {
    for (double& value : problem.frame(row / shape.batch, row % shape.batch))
      value += shifts[row % shifts.size()];
  }
}

// One class throughout, or scattered logits.
void mask(Draw& draw, double value, Noise& noise, Problem& problem) {
  const std::size_t classes = problem.shape.classes;
  // A needed class behind such a mask leaves no gradient to judge, which would waste a large case.
  if (value < -1e8 && problem.cells() > 2000) value = -kInfinity;
  const std::optional<std::size_t> banned = draw(sometimes(50, sizes(0, classes - 1)));
  const std::size_t rarity = draw(gen::element<std::size_t>(1, 2, 1 + problem.shape.frames / 2));
  for (std::size_t start = 0; classes > 1 && start < problem.input.size(); start += classes) {
    if (banned || start == 0 || noise.below(rarity) == 0)
      problem.input[start + (banned ? *banned : noise.below(classes))] = value;
  }
}

void log_softmax(Problem& problem) {
  for (std::size_t start = 0; start < problem.input.size(); start += problem.shape.classes) {
    const std::span<double> frame = std::span(problem.input).subspan(start, problem.shape.classes);
    const double peak = std::ranges::max(frame);
    double sum = 0;
    for (double& value : frame) sum += std::exp(value -= peak);
    const double log_of_sum = std::log(sum);
    for (double& value : frame) value -= log_of_sum;
  }
}

void spoil_padding(double garbage, Problem& problem) {
  for (std::size_t n = 0; n < problem.shape.batch; ++n) {
    for (std::size_t t = problem.real_frames(n); t < problem.shape.frames; ++t)
      std::ranges::fill(problem.frame(t, n), garbage);
  }
}

}  // namespace

// A long sample's bounds are tight only if its loss is small, as a trained model's is.
Gen<Family> families(const Extent& extent) {
  using enum Family;
  const bool lengthy = extent.shape.frames > 100;
  return gen::weightedElement<Family>({{lengthy ? 30 : 6, trained},
                                       {lengthy ? 12 : 1, early_speech},
                                       {lengthy ? 12 : 1, late_speech},
                                       {lengthy ? 12 : 1, silences},
                                       {lengthy ? 12 : 2, mistranscribed},
                                       {36, normal},
                                       {6, uniform},
                                       {4, ties},
                                       {20, confident},
                                       {12, confidently_wrong},
                                       {12, huge_gaps}});
}

const Gen<Twists>& twists() {
  static const auto all = gen::build<Twists>(
      gen::set(&Twists::kind,
               gen::weightedElement<InputKind>(
                   {{86, InputKind::logits}, {9, InputKind::log_probs}, {5, InputKind::scores}})),
      gen::set(&Twists::shift, sometimes(10, gaps())),
      gen::set(&Twists::mask, sometimes(10, mask_values())),
      gen::set(&Twists::garbage, sometimes(35, gen::element(kNan, kNan, kInfinity, -kInfinity, 3e38,
                                                            -3e38, 6e4, 0.0))),
      gen::set(&Twists::poison, sometimes(2, gen::element(kNan, kInfinity))));
  return all;
}

void draw_input(Draw& draw, Family family, const Twists& twisted, Problem& problem) {
  problem.kind = InputKind::logits;
  problem.input.clear();
  if (problem.shape.size() == 0) return;
  const Family base = family >= Family::shifted ? Family::trained : family;
  const Spread spread = draw(spreads(base));
  Noise noise(draw);
  fill_with_noise(base, twisted.gap ? 1 : spread.scale, noise, problem);
  for (std::size_t n = 0; n < problem.shape.batch; ++n)
    open_gaps(base, twisted.gap.value_or(spread.gap), n, noise, problem);

  if (twisted.shift || family == Family::shifted)
    shift(draw, twisted.shift.value_or(draw(gaps())), noise, problem);
  if (twisted.mask || family == Family::masked)
    mask(draw, twisted.mask.value_or(-kInfinity), noise, problem);
  // A file has no kind `scores`: it holds them as log-probs that are not normalised.
  if (twisted.kind != InputKind::logits) problem.kind = InputKind::log_probs;
  if (twisted.kind == InputKind::log_probs) log_softmax(problem);
  if (problem.input.size() >= kRoundedFrom) {
    for (double& value : problem.input) value = static_cast<float>(value);
  }
  if (twisted.garbage) spoil_padding(*twisted.garbage, problem);
  // One sample with no right answer must not harm its neighbours.
  if (twisted.poison && problem.shape.batch > 1)
    problem.input[noise.below(problem.input.size())] = *twisted.poison;
}

void draw_any_input(Draw& draw, Problem& problem) {
  const Family family = draw(families(extent_of(problem)));
  draw_input(draw, family, draw(twists()), problem);
}

}  // namespace ctc
