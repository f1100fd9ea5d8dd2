#pragma once

#include <string>

#include "judge/result.h"

namespace ctc {

// A --require flag: some call with this field, or on this path, must really run.
class Requirement {
 public:
  // Throws InputError unless `assignment` is FIELD=VALUE or path=NAME.
  explicit Requirement(const std::string& assignment);

  void observe(const Result& result, const Call& usual_call);

  [[nodiscard]] bool is_met() const { return met_; }
  [[nodiscard]] std::string text() const { return name_ + "=" + to_text(value_); }

 private:
  std::string name_;
  FieldValue value_;
  bool met_ = false;
};

}  // namespace ctc
