#include "findings/bug.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "case/case_writer.h"
#include "case/recipe.h"

namespace ctc {

Symptom Bug::symptom() const {
  const bool invalid = facts.contains("invalid") && facts.at("invalid") != FieldValue("none");
  return {finding(), result.path, invalid};
}

std::string Bug::sentence() const {
  if (facts.empty() && finding().known == nullptr) return "";
  if (!reproduced) {
    return cut_short
               ? "could not be run again, so its trigger is not known"
               : "did not show again, alone or after the same earlier calls; it may be a race";
  }
  const std::string needs = needs_text(trigger, earlier_calls);
  if (cut_short) {
    return "has no established trigger, as the search was cut short" +
           (needs.empty() ? "" : "; it was seen with " + needs);
  }
  const std::string text = "needs " + (needs.empty() ? "nothing special" : needs);
  return unneeded.empty() ? text : text + "; not " + listed(unneeded, "or");
}

std::string Bug::default_name() const {
  // A signature has no numbers, and so is the same for "L ≥ 20" and "L ≥ 100".
  std::string traits = result.backend + finding().signature + finding().site;
  for (const auto& [name, condition] : defining_part(trigger)) {
    if (has_established_trigger() && condition.min > kSmallSize)
      traits += fmt::format("/{}={}", name, *condition.min);
  }
  const std::uint64_t hash = stable_hash(traits);
  return fmt::format("{}-{:08x}", name_of(finding().kind), hash >> 32U);
}

bool Bug::is_unlike(const Finding& other) const {
  // An overflow or a clamp gives other wrong values in each dtype, so its law proves nothing.
  if (symptom().family != Symptom::Family::value || !has_established_trigger() ||
      is_about_range(trigger) || !other.where.sample)
    return false;
  return !resembles(shapes, other) && std::ranges::any_of(shapes, [&](const ErrorShape& shape) {
    return shape.kind == finding().kind && shape.phase == finding().phase && shape.has_law();
  });
}

void Bug::sign() {
  Finding& own = finding();
  // A last call that needs earlier ones only reveals the fault, so its traits are left out.
  own.signature =
      make_signature(short_backend_name(result.backend), result.path, own.kind, own.phase,
                     stands_alone() && !cut_short ? defining_part(trigger) : Trigger());
  if (!has_established_trigger()) own.signature += reproduced ? "/unestablished" : "/unreproduced";
}

void Bug::save(const std::string& name, const std::filesystem::path& file) {
  result.case_name = the_case.name = name;
  the_case.description = "Shows " + finding().signature + ", which " + sentence() + ".";
  write_case(the_case, file);
  result.file = file;
}

bool ends_its_call(const Finding& finding) {
  return finding.kind == Kind::crash || finding.kind == Kind::timeout || !finding.error.empty() ||
         finding.kind == Kind::rejects_valid ||
         (finding.kind == Kind::memory_error && !finding.mismatch);
}

void note_hit(ErrorShapes& shapes, const Result& hit, const Finding& failure) {
  note_error(shapes, failure);
  for (const Finding& other : hit.verdict.findings) {
    const bool elsewhere =
        other.where.sample && failure.where.sample && other.where.sample != failure.where.sample;
    if (!elsewhere && other.site == failure.site && !other.is_understood() &&
        !is_warning(other.kind))
      note_error(shapes, other);
  }
}

}  // namespace ctc
