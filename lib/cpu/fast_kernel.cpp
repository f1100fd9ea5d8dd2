#include "cpu/fast_kernel.h"

#include <algorithm>
#include <cmath>

#include "cpu/fast.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/fast_kernel.cpp"
// A Scaled is a struct of vectors, which those of unknown size cannot be.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#include <hwy/foreach_target.h>

#include "cpu/scaled-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ctc::HWY_NAMESPACE {
namespace {

// Mantissas stay below 9^32 = 2^102 between normalisations.
constexpr std::ptrdiff_t kFramesBetweenNormalising = 32;

// Spare elements before each row of states, for position -1. Eight keep the rows' alignment.
constexpr std::ptrdiff_t kMargin = 8;

std::ptrdiff_t whole_vectors(std::size_t count) {
  return static_cast<std::ptrdiff_t>((count + lanes() - 1) / lanes() * lanes());
}

// Storage only grows: clearing a table again for each sample would cost as much as filling it.
double* at_least(std::vector<double>& storage, std::size_t count) {
  if (storage.size() < count) storage = std::vector<double>(count);
  return storage.data();
}

// Alpha or beta at one frame. Blank i comes before label i, and blank L ends the lattice.
struct States {
  ScaledRow blank;
  ScaledRow label;
};

// The positions that some complete path can occupy at one frame.
struct Band {
  std::ptrdiff_t first;
  std::ptrdiff_t last;
};

class SampleKernel {
 public:
  SampleKernel(const KernelSample& sample, KernelWorkspace& workspace)
      : sample_(sample),
        work_(workspace),
        frames_(static_cast<std::ptrdiff_t>(sample.frames)),
        length_(static_cast<std::ptrdiff_t>(sample.label.size())),
        width_(whole_vectors(sample.label.size() + 1)),
        step_(static_cast<std::ptrdiff_t>(lanes())) {}

  std::optional<double> run() {
    index_label();
    for (std::ptrdiff_t t = 0; t < frames_; ++t) {
      if (!take_emissions(t)) return kNan;
    }
    const std::ptrdiff_t block = frames_in_a_block();
    const States alpha = zero_states(work_.alpha);
    alpha.blank.exponent[0] = 0;
    const std::size_t row_size = work_.alpha.size();
    work_.checkpoints.clear();
    for (std::ptrdiff_t first = 0; first < frames_; first += block) {
      work_.checkpoints.insert(work_.checkpoints.end(), work_.alpha.begin(), work_.alpha.end());
      forward(alpha, first, std::min(first + block, frames_));
    }

    const Scaled total =
        normalised(plus(weight_at(alpha.blank, length_), weight_at(alpha.label, length_ - 1)));
    const double exponent = hn::GetLane(total.exponent);
    if (exponent * std::numbers::ln2 < kLowestLogWeight / 2) {
      return dropped_a_weight_ || exponent > kZeroExponent / 2 ? std::nullopt
                                                               : std::optional(kInfinity);
    }
    if (sample_.gradient != nullptr) {
      const States beta = zero_states(work_.beta);
      beta.blank.exponent[length_] = 0;
      const Scaled inverse{hn::Div(splat(1), total.mantissa), hn::Neg(total.exponent)};
      for (std::ptrdiff_t end = frames_; end > 0;) {
        const std::ptrdiff_t first = (end - 1) / block * block;
        if (end != frames_) {
          std::copy_n(&work_.checkpoints[first / block * row_size], row_size, work_.alpha.begin());
          forward(alpha, first, end);
        }
        backward(beta, inverse, first, end);
        end = first;
      }
    }
    return loss_for(hn::GetLane(total.mantissa), exponent);
  }

 private:
  void index_label() {
    work_.used_classes.assign(1, static_cast<std::int64_t>(sample_.blank));
    work_.slot_of_class.assign(sample_.classes, 0);
    work_.slots.assign(width_ + step_, 0);
    work_.may_skip.assign(width_ + step_, 0);
    for (std::ptrdiff_t i = 0; i < length_; ++i) {
      const std::int64_t id = sample_.label[i];
      if (work_.slot_of_class[id] == 0) {
        work_.slot_of_class[id] = std::ssize(work_.used_classes);
        work_.used_classes.push_back(id);
      }
      work_.slots[i] = work_.slot_of_class[id];
      work_.may_skip[i] = i > 0 && id != sample_.label[i - 1] ? 1 : 0;
    }
    slot_count_ = whole_vectors(work_.used_classes.size());
    work_.used_classes.resize(slot_count_, work_.used_classes[0]);
    work_.frame.assign(whole_vectors(sample_.classes), -kInfinity);
    at_least(work_.emissions, 2 * slot_count_ * frames_);
    at_least(work_.posterior, width_);
  }

  // The weights of the used classes at frame t, relative to that frame's largest.
  [[nodiscard]] ScaledRow emissions(std::ptrdiff_t t) const {
    double* row = work_.emissions.data() + 2 * slot_count_ * t;
    return {row, row + slot_count_};
  }

  [[nodiscard]] double* gradient_row(std::ptrdiff_t t) const {
    return sample_.gradient + t * sample_.frame_stride;
  }

  // False if the frame has no softmax.
  bool take_emissions(std::ptrdiff_t t) {
    const double* input = sample_.input + t * sample_.frame_stride;
    double* frame = work_.frame.data();
    const std::ptrdiff_t padded = std::ssize(work_.frame);
    std::copy_n(input, sample_.classes, frame);
    std::fill(frame + sample_.classes, frame + padded, -kInfinity);
    Vector peak = splat(-kInfinity);
    Mask below_infinity = hn::Eq(peak, peak);
    for (std::ptrdiff_t c = 0; c < padded; c += step_) {
      const Vector values = load(frame + c);
      below_infinity = hn::And(below_infinity, hn::Lt(values, splat(kInfinity)));
      peak = hn::Max(peak, values);
    }
    peak = hn::MaxOfLanes(Doubles(), peak);
    if (!hn::AllTrue(Doubles(), below_infinity) || hn::GetLane(peak) == -kInfinity) return false;

    const ScaledRow row = emissions(t);
    for (std::ptrdiff_t k = 0; k < slot_count_; k += step_) {
      const Vector values =
          hn::GatherIndex(Doubles(), frame, hn::LoadU(Integers(), &work_.used_classes[k]));
      const Vector gaps = hn::Sub(values, peak);
      const Mask dropped =
          hn::And(hn::Lt(gaps, splat(kLowestLogWeight)), hn::Gt(values, splat(-kInfinity)));
      dropped_a_weight_ = dropped_a_weight_ || !hn::AllFalse(Doubles(), dropped);
      store(scaled_exp(gaps), row, k);
    }
    if (sample_.normalise) {
      take_softmax(t, peak);
    } else {
      peak_sum_ += hn::GetLane(peak);
      if (sample_.gradient != nullptr) std::fill_n(gradient_row(t), sample_.classes, 0.0);
    }
    return true;
  }

  void take_softmax(std::ptrdiff_t t, Vector peak) {
    double* frame = work_.frame.data();
    const std::ptrdiff_t padded = std::ssize(work_.frame);
    Vector sums = splat(0);
    for (std::ptrdiff_t c = 0; c < padded; c += step_) {
      const Vector weights =
          hn::Exp(Doubles(), hn::Max(hn::Sub(load(frame + c), peak), splat(-800)));
      store(weights, frame + c);
      sums = hn::Add(sums, weights);
    }
    const double sum = hn::GetLane(hn::SumOfLanes(Doubles(), sums));
    // A product rounds far less than a sum of thousands of logarithms would.
    sum_product_ *= sum;
    if (sum_product_ > 0x1p512) {
      sum_product_ *= 0x1p-512;
      sum_product_exponent_ += 512;
    }
    if (sample_.gradient == nullptr) return;
    double* gradient = gradient_row(t);
    const double inverse = 1 / sum;
    std::size_t c = 0;
    for (; c + lanes() <= sample_.classes; c += lanes()) {
      store(hn::Mul(load(frame + c), splat(inverse)), gradient + c);
    }
    for (; c < sample_.classes; ++c) gradient[c] = frame[c] * inverse;
  }

  [[nodiscard]] double loss_for(double mantissa, double exponent) const {
    int gained = 0;
    const double ratio = 2 * std::frexp(sum_product_ / mantissa, &gained);
    const double log2_whole = sum_product_exponent_ + gained - 1 - exponent;
    const double loss = std::log(ratio) + log2_whole * std::numbers::ln2;
    return sample_.normalise ? std::max(0.0, loss) : static_cast<double>(loss - peak_sum_);
  }

  // Sizes the table, which keeps the label states of alpha for one block of frames.
  std::ptrdiff_t frames_in_a_block() {
    const std::ptrdiff_t all = std::max<std::ptrdiff_t>(frames_, 1);
    if (sample_.gradient == nullptr) return all;
    const bool fits = 2 * width_ * all * sizeof(double) <= sample_.max_table_bytes;
    const std::ptrdiff_t block = fits ? all : static_cast<std::ptrdiff_t>(std::sqrt(2 * all));
    at_least(work_.table, 2 * width_ * block);
    return block;
  }

  [[nodiscard]] ScaledRow table_row(std::ptrdiff_t index) const {
    double* row = work_.table.data() + 2 * width_ * index;
    return {row, row + width_};
  }

  States zero_states(std::vector<double>& storage) const {
    const std::ptrdiff_t stride = kMargin + width_ + step_;
    storage.assign(2 * stride, 1);
    storage.resize(4 * stride, kZeroExponent);
    double* start = storage.data() + kMargin;
    return {{start, start + 2 * stride}, {start + stride, start + 3 * stride}};
  }

  static Scaled weight_at(ScaledRow row, std::ptrdiff_t at) {
    return {splat(row.mantissa[at]), splat(row.exponent[at])};
  }

  // Whole vectors also cover positions outside the band. What is computed there is finite, and
  // reaches no state that is on a complete path.
  [[nodiscard]] Band band(std::ptrdiff_t t) const {
    return {std::max<std::ptrdiff_t>(0, length_ - frames_ + t), std::min(length_, t)};
  }

  void normalise(States states, std::ptrdiff_t t) const {
    if (t % kFramesBetweenNormalising != kFramesBetweenNormalising - 1) return;
    for (std::ptrdiff_t i = 0; i < width_ + step_; i += step_) {
      store(normalised(load(states.blank, i)), states.blank, i);
      store(normalised(load(states.label, i)), states.label, i);
    }
  }

  void forward(States alpha, std::ptrdiff_t first, std::ptrdiff_t end) const {
    const bool keeps_table = sample_.gradient != nullptr;
    const double* may_skip = work_.may_skip.data();
    const std::int64_t* slots = work_.slots.data();
    const auto step = static_cast<std::ptrdiff_t>(lanes());
    for (std::ptrdiff_t t = first; t < end; ++t) {
      const ScaledRow weights = emissions(t);
      const Scaled blank_weight = weight_at(weights, 0);
      const ScaledRow kept = keeps_table ? table_row(t - first) : alpha.label;
      const auto [low, high] = band(t);
      // Downwards, so that label i - 1 is still the last frame's when it is read.
      for (std::ptrdiff_t i = high / step * step; i + step > low; i -= step) {
        const Scaled blank = load(alpha.blank, i);
        const Scaled into_blank = plus(blank, load(alpha.label, i - 1));
        const Mask skips = hn::Gt(load(may_skip + i), splat(0));
        const Scaled into_label = plus(load(alpha.label, i), select(skips, into_blank, blank));
        const Scaled label = times(into_label, gather(weights, slots + i));
        store(times(into_blank, blank_weight), alpha.blank, i);
        store(label, alpha.label, i);
        store(label, kept, i);
      }
      normalise(alpha, t);
    }
  }

  // `beta` holds the states of frame `end`, that frame's weights included. Label i is paired with
  // the blank after it, which mirrors the forward pass.
  void backward(States beta, Scaled inverse_total, std::ptrdiff_t first, std::ptrdiff_t end) const {
    const double* may_skip = work_.may_skip.data();
    const std::int64_t* slots = work_.slots.data();
    double* posterior = work_.posterior.data();
    const auto step = static_cast<std::ptrdiff_t>(lanes());
    for (std::ptrdiff_t t = end - 1; t >= first; --t) {
      const ScaledRow weights = emissions(t);
      const Scaled blank_weight = weight_at(weights, 0);
      const ScaledRow alpha = table_row(t - first);
      const auto [low, high] = band(t);
      for (std::ptrdiff_t i = low / step * step; i <= high; i += step) {
        const Scaled blank = load(beta.blank, i + 1);
        const Scaled from_blank = plus(blank, load(beta.label, i + 1));
        const Mask skips = hn::Gt(load(may_skip + i + 1), splat(0));
        const Scaled from_label = plus(load(beta.label, i), select(skips, from_blank, blank));
        store(unscaled(times(times(load(alpha, i), from_label), inverse_total)), posterior + i);
        store(times(from_blank, blank_weight), beta.blank, i + 1);
        store(times(from_label, gather(weights, slots + i)), beta.label, i);
      }
      subtract_posterior(t, low, std::min(high + 1, length_));
      normalise(beta, t);
    }
  }

  // A frame's posteriors sum to 1, so the blank's is what the labels leave.
  void subtract_posterior(std::ptrdiff_t t, std::ptrdiff_t first, std::ptrdiff_t end) const {
    double* gradient = gradient_row(t);
    const double* posterior = work_.posterior.data();
    const std::int64_t* label = sample_.label.data();
    double on_labels = 0;
    for (std::ptrdiff_t i = first; i < end; ++i) {
      gradient[label[i]] -= posterior[i];
      on_labels += posterior[i];
    }
    const bool blank_masked = emissions(t).exponent[0] == kZeroExponent;
    if (!blank_masked) gradient[sample_.blank] -= std::max(0.0, 1 - on_labels);
  }

  const KernelSample& sample_;
  KernelWorkspace& work_;
  std::ptrdiff_t frames_;
  std::ptrdiff_t length_;
  std::ptrdiff_t width_;  // Positions 0 to L, in whole vectors.
  std::ptrdiff_t step_;
  std::ptrdiff_t slot_count_ = 0;
  double sum_product_ = 1;  // Of each frame's softmax denominator.
  double sum_product_exponent_ = 0;
  long double peak_sum_ = 0;  // Of each frame's largest score.
  bool dropped_a_weight_ = false;
};

}  // namespace

std::optional<double> run_sample(const KernelSample& sample, KernelWorkspace& workspace) {
  return SampleKernel(sample, workspace).run();
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace ctc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ctc {

HWY_EXPORT(run_sample);
HWY_EXPORT(target_name);

std::optional<double> run_fast_kernel(const KernelSample& sample, KernelWorkspace& workspace) {
  return HWY_DYNAMIC_DISPATCH(run_sample)(sample, workspace);
}

std::string vector_target() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace ctc
#endif
