#pragma once

#include <functional>

#include "report/report.h"

namespace ctc {

struct ReportFile {
  std::string file;
  Report report;
};

// Takes one backend's findings from all shards to the distinct ones.
using MergeFindings = std::function<std::vector<Result>(std::vector<Result>)>;

// One report from the shards of one campaign, or from runs of different calls. Throws InputError
// if they do not belong together, or if something would count twice. Missing shards are only noted.
[[nodiscard]] Report merge_reports(std::vector<ReportFile> parts,
                                   const MergeFindings& merge_findings);

}  // namespace ctc
