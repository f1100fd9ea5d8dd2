#include "judge/summary.h"

#include <algorithm>
#include <numeric>

namespace ctc {

void Summary::count(const Result& result) {
  ++statuses_.at(static_cast<std::size_t>(result.status));
  add_measures(result.verdict.unjudged,
               result.status == Status::pass ? result.verdict.bound_use : BoundUse{});
  due_.insert(result.known_due.begin(), result.known_due.end());
  for (const Finding& finding : result.verdict.findings) {
    if (finding.known != nullptr) fired_.insert(finding.known);
    if (finding.kind == Kind::imprecise) ++warnings_;
  }
}

void Summary::add(const Summary& other) {
  cases += other.cases;
  for (std::size_t i = 0; i < statuses_.size(); ++i) statuses_[i] += other.statuses_[i];
  warnings_ += other.warnings_;
  add_measures(other.unjudged_, other.bound_use_);
  due_.insert(other.due_.begin(), other.due_.end());
  fired_.insert(other.fired_.begin(), other.fired_.end());
}

std::size_t Summary::calls() const { return std::reduce(statuses_.begin(), statuses_.end()); }

std::vector<const KnownFinding*> Summary::stale() const {
  std::vector<const KnownFinding*> entries;
  std::ranges::set_difference(due_, fired_, std::back_inserter(entries));
  std::ranges::sort(entries, {}, &KnownFinding::id);
  return entries;
}

std::vector<const KnownFinding*> Summary::seen() const {
  std::vector<const KnownFinding*> entries(fired_.begin(), fired_.end());
  std::ranges::sort(entries, {}, &KnownFinding::id);
  return entries;
}

void Summary::add_measures(const Unjudged& unjudged, const BoundUse& bound_use) {
  unjudged_.losses += unjudged.losses;
  unjudged_.gradient_elements += unjudged.gradient_elements;
  bound_use_.loss = std::max(bound_use_.loss, bound_use.loss);
  bound_use_.gradient = std::max(bound_use_.gradient, bound_use.gradient);
}

}  // namespace ctc
