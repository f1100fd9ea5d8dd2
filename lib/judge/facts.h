#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "case/call_fields.h"

// The facts that a trigger can state: every call field, and properties of the batch, of one
// sample and of one frame. docs/known-findings.md lists them.

namespace ctc {

// Where a finding arose.
struct Scene {
  const Problem& problem;  // As received.
  const Call& call;
  const std::string& path;
  std::optional<std::size_t> sample;
  std::optional<std::size_t> frame;  // Unset: any real frame of the sample.
};

[[nodiscard]] const std::vector<std::string>& fact_names();

// Nothing for a sample's fact in a scene that has no sample.
[[nodiscard]] std::optional<FieldValue> fact_value(const std::string& name, const Scene& scene);

// Checks that `value` is one that the fact can have.
[[nodiscard]] FieldValue read_fact_value(const std::string& name, const JsonField& value);

// Whether a frame has a -inf, or a finite value whose log-prob `softmax` rounds to -inf.
[[nodiscard]] bool is_masked(std::span<const double> frame, Dtype softmax);

}  // namespace ctc
