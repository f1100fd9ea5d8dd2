#include "reduce/corners.h"

#include <algorithm>
#include <cmath>

#include "case/validity.h"
#include "generate/edits.h"

namespace ctc {
namespace {

enum Addition { kClass = 1, kLabel = 2, kFrame = 4 };

int count_corners(const TestCall& test) {
  const Problem& problem = test.problem();
  const auto is_extreme = [](double loss) { return loss == 0 || std::isinf(loss); };
  const bool has_one_class = problem.shape.classes < 2;
  const std::array corners{
      has_one_class, std::ranges::any_of(problem.labels, &Label::empty),
      std::ranges::count(problem.input_lengths, 0) > 0,
      find_violations(problem).empty() &&
          std::ranges::any_of(test.reference(Dtype::float64).losses(), is_extreme)};
  return static_cast<int>(std::ranges::count(corners, true));
}

void add_class(Problem& problem) {
  append_classes(problem, 1);
  // The first label will be of this class, which is not masked.
  const auto last = static_cast<std::int64_t>(problem.shape.classes) - 1;
  if (problem.longest_label() == 0 && nonblank(problem, 0) < last)
    swap_classes(problem, nonblank(problem, 0), last);
}

// At the start, so that padding stays padding.
void add_frame(Problem& problem) {
  problem.input.insert(problem.input.begin(), problem.shape.batch * problem.shape.classes, 0);
  ++problem.shape.frames;
  for (std::int64_t& length : problem.input_lengths) {
    if (length >= 0 && length < INT32_MAX) ++length;
  }
}

void add_label(TestCall& test, const CallFields& pinned) {
  Problem& problem = test.edit_problem();
  if (problem.shape.classes < 2) return;
  for (Label& label : problem.labels)
    label.push_back(nonblank(problem, label.size() % (problem.shape.classes - 1)));
  if (!pinned.contains("label_width")) add_to_label_width(test.fields, 1);
}

}  // namespace

TestCall out_of_corners(const TestCall& smallest, const CallFields& pinned,
                        const std::function<bool(const TestCall&)>& still_fails) {
  TestCall best = smallest;
  int fewest = count_corners(best);
  // In the order of the shrinker, for which a frame costs the most and a class the least.
  for (int additions = 1; additions <= (kClass | kLabel | kFrame) && fewest > 0; ++additions) {
    TestCall candidate = smallest;
    if ((additions & kClass) != 0) add_class(candidate.edit_problem());
    if ((additions & kLabel) != 0) add_label(candidate, pinned);
    if ((additions & kFrame) != 0) add_frame(candidate.edit_problem());
    const int corners = count_corners(candidate);
    if (corners >= fewest || !still_fails(candidate)) continue;
    best = std::move(candidate);
    fewest = corners;
  }
  return best;
}

}  // namespace ctc
