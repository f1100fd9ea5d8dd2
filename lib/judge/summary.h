#pragma once

#include <array>
#include <set>
#include <vector>

#include "judge/result.h"

namespace ctc {

// Counts over every call, which may be far more than a report lists.
class Summary {
 public:
  Summary() = default;
  // As a report records it.
  Summary(const std::array<std::size_t, enum_names(Status{}).size()>& statuses,
          std::size_t warnings, const Unjudged& unjudged, const BoundUse& bound_use)
      : statuses_(statuses), warnings_(warnings), unjudged_(unjudged), bound_use_(bound_use) {}

  void note_known(const KnownFinding* entry, bool showed) {
    (showed ? fired_ : due_).insert(entry);
  }
  void count(const Result& result);
  void add(const Summary& other);

  [[nodiscard]] std::size_t with(Status status) const {
    return statuses_.at(static_cast<std::size_t>(status));
  }
  [[nodiscard]] std::size_t calls() const;
  [[nodiscard]] bool anything_ran() const {
    return calls() > with(Status::unsupported) + with(Status::skipped);
  }
  [[nodiscard]] std::size_t warnings() const { return warnings_; }
  [[nodiscard]] const Unjudged& unjudged() const { return unjudged_; }
  [[nodiscard]] const BoundUse& bound_use() const { return bound_use_; }

  // The known findings whose trigger was met, but which never showed.
  [[nodiscard]] std::vector<const KnownFinding*> stale() const;
  // Those that showed.
  [[nodiscard]] std::vector<const KnownFinding*> seen() const;

  std::size_t cases = 0;
  double seconds = 0;

 private:
  void add_measures(const Unjudged& unjudged, const BoundUse& bound_use);

  std::array<std::size_t, enum_names(Status{}).size()> statuses_{};
  std::size_t warnings_ = 0;
  Unjudged unjudged_;
  BoundUse bound_use_;
  std::set<const KnownFinding*> due_;
  std::set<const KnownFinding*> fired_;
};

// How many of a campaign's cases ran on a backend with some trait, such as "dtype" "float16".
struct CoverageRow {
  std::string backend;
  std::string group;
  std::string name;
  std::size_t cases = 0;
};

}  // namespace ctc
