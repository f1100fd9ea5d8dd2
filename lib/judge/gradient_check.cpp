#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "base/parallel.h"
#include "judge/facts.h"
#include "judge/gradient_bounds.h"
#include "judge/value_checks.h"

namespace ctc {
namespace {

constexpr const char* kOffLabelRule =
    ". Outside the label, the gradient is the softmax, or one multiple of it in a frame that sums "
    "to 0";

class SampleCheck {
 public:
  SampleCheck(Reference& reference, const ReturnedValues& gradient, const Precision& precision,
              std::size_t sample, Verdict& verdict)
      : reference_(reference),
        problem_(reference.problem()),
        gradient_(gradient),
        precision_(precision),
        n_(sample),
        frames_(problem_.real_frames(sample)),
        upstream_(problem_.upstream(sample)),
        verdict_(verdict) {}

  void run(const Conventions& conventions, GradientBounds::Spares& spares) {
    if (!is_judged()) return skip_frames(problem_.shape.frames);
    GradientBounds bounds(reference_, n_, precision_, spares);
    const GradientBounds::Survey survey = bounds.survey(gradient_);
    for (std::size_t t = 0; t < frames_ && !survey.all_close; ++t) compare_frame(bounds, t);
    if (bounds.is_ill_conditioned() && has_only_warnings()) {
      skip_frames(frames_);
      verdict_.unjudged.ill_conditioned_samples = 1;
    } else if (survey.share <= 1) {
      verdict_.bound_use.gradient = survey.share;
    }
    for (std::size_t t = frames_; t < problem_.shape.frames; ++t) {
      const FrameScan frame = scan_frame(problem_.frame(t, n_));
      if (frame.has_softmax && !frame.has_mask && conventions.writes_padded_frames) {
        if (!bounds.is_all_zero(gradient_, t)) compare_frame(bounds, t);
      } else {
        skip_frames(1);
      }
    }
    for (const auto& [key, tally] : tallies_) {
      verdict_.findings.push_back(
          element_finding(std::get<Kind>(key), Phase::backward, tally.where, tally.worst));
      verdict_.findings.back().elements = tally.count;
      if (tally.breaks_off_label_rule) verdict_.findings.back().message += kOffLabelRule;
    }
  }

 private:
  struct Tally {
    Location where;
    Mismatch worst;
    std::size_t count = 0;
    bool breaks_off_label_rule = false;
  };

  [[nodiscard]] bool is_judged() const {
    const double loss = reference_.losses()[n_];
    if (std::isnan(loss)) return false;
    // The backward pass adds terms as large as the upstream gradient.
    const double largest =
        std::min({format_of(precision_.loss).largest, format_of(precision_.gradient).largest,
                  format_of(precision_.softmax).largest});
    if (2 * std::abs(upstream_) > largest ||
        std::abs(upstream_ / problem_.weight(n_)) > format_of(precision_.loss).largest) {
      return false;
    }
    return std::isinf(loss) ? problem_.zero_infinity
                            : !may_overflow(reference_.scale(n_), precision_);
  }

  void skip_frames(std::size_t count) {
    verdict_.unjudged.gradient_elements += count * problem_.shape.classes;
  }

  [[nodiscard]] bool has_only_warnings() const {
    return !tallies_.empty() && std::ranges::all_of(tallies_, [](const auto& entry) {
      return std::get<Kind>(entry.first) == Kind::imprecise;
    });
  }

  // Frames are tallied apart by what a trigger can say of them, so that a known fault in masked
  // frames cannot hide another beside it.
  void compare_frame(GradientBounds& bounds, std::size_t t) {
    std::optional<bool> masked;
    const auto [elements, breaks_off_label_rule] = bounds.compare(gradient_, t);
    for (std::size_t c = 0; c < elements.size(); ++c) {
      const Mismatch& mismatch = elements[c];
      const double error = mismatch.error();
      if (error <= bounds.warning() && error <= mismatch.bound) continue;
      if (!masked) masked = is_masked(problem_.frame(t, n_), precision_.softmax);
      // No rounding leaves an element unwritten.
      const bool outside = error > mismatch.bound || is_unwritten(mismatch.value);
      const Kind kind = element_kind(outside ? Kind::wrong_gradient : Kind::imprecise, mismatch);
      Tally& tally = tallies_[{kind, t >= frames_, *masked}];
      if (tally.count++ > 0 && error <= tally.worst.error()) continue;
      tally = {{n_, t, c}, mismatch, tally.count, outside && breaks_off_label_rule};
    }
  }

  Reference& reference_;
  const Problem& problem_;
  const ReturnedValues& gradient_;
  const Precision& precision_;
  std::size_t n_;
  std::size_t frames_;
  double upstream_;
  Verdict& verdict_;
  std::map<std::tuple<Kind, bool, bool>, Tally> tallies_;
};

}  // namespace

void check_gradient(Reference& reference, const ReturnedValues& gradient,
                    const Conventions& conventions, const Precision& precision, Verdict& verdict) {
  std::vector<Verdict> parts(reference.losses().size());
  std::vector<GradientBounds::Spares> spares(reference.threads());
  in_parallel(parts.size(), spares.size(), [&](std::size_t n, std::size_t thread) {
    SampleCheck(reference, gradient, precision, n, parts[n]).run(conventions, spares[thread]);
  });
  for (Verdict& part : parts) {
    std::ranges::move(part.findings, std::back_inserter(verdict.findings));
    verdict.unjudged.add(part.unjudged);
    verdict.bound_use.gradient = std::max(verdict.bound_use.gradient, part.bound_use.gradient);
  }
}

}  // namespace ctc
