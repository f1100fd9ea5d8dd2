#include "contract/suiting.h"

#include <algorithm>
#include <utility>

namespace ctc {
namespace {

std::int64_t blank_for(const Problem& problem, const Conventions& conventions) {
  if (conventions.blank == OnlyBlank::any || !problem.has_class(problem.blank))
    return problem.blank;
  return conventions.blank == OnlyBlank::first
             ? 0
             : static_cast<std::int64_t>(problem.shape.classes) - 1;
}

}  // namespace

std::optional<Problem> suited(const Problem& problem, const Conventions& conventions) {
  std::optional<Problem> changed;
  const auto edit = [&]() -> Problem& { return changed ? *changed : changed.emplace(problem); };
  if (const std::int64_t blank = blank_for(problem, conventions); blank != problem.blank)
    swap_classes(edit(), problem.blank, blank);
  if (!conventions.frame_pad_value) return changed;
  const double pad = *conventions.frame_pad_value;
  for (std::size_t n = 0; n < problem.shape.batch; ++n) {
    for (std::size_t t = problem.real_frames(n); t < problem.shape.frames; ++t) {
      if (std::ranges::any_of(problem.frame(t, n), [=](double value) { return value != pad; }))
        std::ranges::fill(edit().frame(t, n), pad);
    }
  }
  return changed;
}

ReturnedValues in_own_order(ReturnedValues gradient, const Problem& problem,
                            const Conventions& conventions) {
  const auto own = static_cast<std::size_t>(problem.blank);
  const auto theirs = static_cast<std::size_t>(blank_for(problem, conventions));
  if (own == theirs || gradient.empty()) return gradient;
  const std::size_t classes = problem.shape.classes;
  const std::size_t size = gradient.size();
  return {size, [=, given = std::move(gradient)](std::size_t first, std::span<double> values) {
            std::vector<double> spare;
            std::ranges::copy(given.part(first, values.size(), spare), values.begin());
            const std::size_t end = first + values.size();
            for (std::size_t frame = first / classes * classes; frame < end; frame += classes) {
              for (const auto& [to, from] : {std::pair(own, theirs), std::pair(theirs, own)}) {
                if (frame + to >= first && frame + to < end)
                  values[frame + to - first] = given.part(frame + from, 1, spare).front();
              }
            }
          }};
}

}  // namespace ctc
