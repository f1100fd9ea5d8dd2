#include "commands.h"
#include "conclusion.h"
#include "report/campaign_text.h"
#include "report/merge.h"
#include "report/report_reader.h"

namespace ctc {

ExitStatus merge_command(const MergeOptions& options, Output& output) {
  ReportReader reader;
  std::vector<ReportFile> parts;
  for (const std::string& file : options.files) {
    output.protect(file);
    parts.push_back({file, reader.read(file)});
  }
  Report report = merge_reports(std::move(parts));
  for (const std::string& file : options.beside) {
    output.protect(file);
    for (const KnownFinding* entry : reader.read(file).summary.seen())
      report.summary.known_due.erase(entry);
  }

  const Table table = table_for(report.backends);
  std::string rows;
  for (const auto& [result, bug] : report.rows()) {
    if (result->status == Status::diverged)
      rows += bug == nullptr ? table.rows({result, 1}) : table.row(*bug);
  }
  if (!rows.empty()) output.text(table.header() + rows);
  if (report.campaign) output.text(coverage_text(*report.campaign));
  output.text(findings_text(report));
  return conclude(report, output);
}

}  // namespace ctc
