#include "cpu/arbitrary_precision.h"

#include <boost/multiprecision/mpfr.hpp>

#include "cpu/forward_backward.h"

namespace ctc {
namespace {

namespace mp = boost::multiprecision;

template <unsigned kDigits>
using Mpfr = mp::number<mp::mpfr_float_backend<kDigits, mp::allocate_stack>, mp::et_off>;

// Weights held as they are, which MPFR's 62-bit exponent allows for all but absurd logits.
struct LinearDomain {
  using Weight = Mpfr<45>;

  static Weight zero() { return 0; }
  static Weight one() { return 1; }
  static Weight plus(const Weight& a, const Weight& b) { return a + b; }
  static Weight times(const Weight& a, const Weight& b) { return a * b; }
  static double ratio(const Weight& a, const Weight& b) { return static_cast<double>(a / b); }
  static double negative_log(const Weight& a) { return static_cast<double>(0 - log(a)); }

  static std::vector<Weight> weights(std::span<const double> frame, bool normalise) {
    std::vector<Weight> result;
    Weight sum = 0;
    for (const double value : frame) sum += result.emplace_back(exp(Weight(value)));
    if (normalise) {
      for (Weight& weight : result) weight /= sum;
    }
    return result;
  }
};

// No path's log-weight, normalised or not, is much larger than this in magnitude.
double log_weight_reach(const Problem& problem, std::size_t n) {
  double reach = 0;
  for (std::size_t t = 0; t < problem.real_frames(n); ++t) {
    double largest = 0;
    for (const double value : problem.frame(t, n)) {
      if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
    }
    reach += 2 * largest;
  }
  return reach;
}

}  // namespace

Evaluation evaluate_mpfr(const Problem& problem) {
  mpfr_set_emin(mpfr_get_emin_min());
  mpfr_set_emax(mpfr_get_emax_max());
  const double linear_reach = static_cast<double>(mpfr_get_emax()) / 8;
  Evaluation result =
      evaluate_each_sample(problem, [&](std::size_t n, std::vector<double>& gradient) {
        const double reach = log_weight_reach(problem, n);
        if (reach < linear_reach) return ForwardBackward(LinearDomain{}, problem, n).run(gradient);
        // A logarithm needs digits for its whole part as well: float32's range, or else float64's.
        if (reach < 1e50) return ForwardBackward(LogDomain<Mpfr<95>>{}, problem, n).run(gradient);
        return ForwardBackward(LogDomain<Mpfr<365>>{}, problem, n).run(gradient);
      });
  mpfr_free_cache2(MPFR_FREE_LOCAL_CACHE);  // Else it leaks when this thread ends.
  return result;
}

}  // namespace ctc
