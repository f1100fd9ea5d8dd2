#pragma once

#include "report/report.h"

namespace ctc {

struct ReportFile {
  std::string file;
  Report report;
};

// One report from the shards of one campaign, or from runs of different calls. Throws InputError
// if they do not belong together, or if something would count twice. Missing shards are only noted.
// The verdict is no better than that of any part, unless that part only lacked other shards.
[[nodiscard]] Report merge_reports(std::vector<ReportFile> parts);

}  // namespace ctc
