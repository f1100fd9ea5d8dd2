#pragma once

#include <filesystem>
#include <map>

#include "report/report.h"

namespace ctc {

// Reads back what report_json wrote. It owns the known findings that the reports point to, one
// for each id, and so must outlive them.
class ReportReader {
 public:
  // Throws an InputError that names the file, the field, the value and the rule.
  [[nodiscard]] Report read(const std::filesystem::path& file);

 private:
  [[nodiscard]] Report read_document(const JsonField& root);
  [[nodiscard]] Result read_result(const JsonField& field);
  [[nodiscard]] Finding read_finding(const JsonField& field);
  [[nodiscard]] const KnownFinding* read_known(const JsonField& field);

  std::map<std::string, KnownFinding> known_;
};

}  // namespace ctc
