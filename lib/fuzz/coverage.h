#pragma once

#include <map>
#include <string>
#include <vector>

#include "fuzz/lab.h"
#include "judge/summary.h"

namespace ctc {

// Counts the cases that really ran on one backend, by what they hit. It only measures: the
// generator takes no hints from it.
class Coverage {
 public:
  void count(const Observation& seen);
  void add(const Coverage& other);

  // Boundaries, dtypes, placements and paths. Those that no case hit have rows too.
  [[nodiscard]] std::vector<CoverageRow> rows(const BackendStatus& backend) const;

 private:
  std::vector<std::size_t> boundaries_;
  std::map<std::pair<std::string, std::string>, std::size_t> calls_;  // By group and name.
};

}  // namespace ctc
