#include "runner/requirement.h"

#include <tuple>

namespace ctc {

Requirement::Requirement(const std::string& assignment) : name_("path") {
  if (assignment.starts_with("path=")) {
    value_ = assignment.substr(name_.size() + 1);
  } else {
    std::tie(name_, value_) = parse_call_field(assignment);
  }
}

void Requirement::observe(const Result& result, const Call& usual_call) {
  if (met_ || !result.ran() || result.case_name == kIncidentCaseName) return;
  const std::optional<FieldValue> actual =
      name_ == "path" ? result.path : field_value(resolve_call(result.fields, usual_call), name_);
  met_ = actual && field_matches(name_, value_, *actual);
}

}  // namespace ctc
