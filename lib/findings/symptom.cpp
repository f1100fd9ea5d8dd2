#include "findings/symptom.h"

#include <algorithm>

#include "contract/torch_dispatch.h"

namespace ctc {
namespace {

using Family = Symptom::Family;

Family family_of(const Finding& finding) {
  switch (finding.kind) {
    case Kind::crash:
    case Kind::memory_error: return Family::memory;
    case Kind::timeout: return Family::timeout;
    case Kind::rejects_valid: return Family::rejection;
    case Kind::accepts_invalid: return Family::acceptance;
    case Kind::wrong_placement:
      return finding.error.empty() ? Family::placement : Family::rejection;
    case Kind::nondeterministic: return Family::repeat;
    case Kind::inconsistent: return Family::history;
    case Kind::benign_race:
    case Kind::imprecise: return Family::warning;
    default: return Family::value;
  }
}

}  // namespace

Symptom::Symptom(const Finding& finding, const std::string& code_path, bool call_is_invalid)
    : family(family_of(finding)),
      phase(finding.phase),
      path(path_family(code_path)),
      error(finding.error_gist()),
      site(finding.site),
      origins(finding.origins),
      invalid_call(call_is_invalid) {}

bool Symptom::explains(const Symptom& other) const {
  if (invalid_call != other.invalid_call) return false;
  if (!site.empty() || !other.site.empty())
    return site == other.site ||
           std::ranges::find_first_of(origins, other.origins) != origins.end();
  // What a stray access does is a matter of luck, and a dead worker reports no path.
  if (family == Family::memory) {
    return other.family == Family::memory || other.family == Family::value ||
           (invalid_call &&
            (other.family == Family::acceptance || other.family == Family::timeout));
  }
  if (family != other.family) return false;
  if (family == Family::acceptance || family == Family::history) return true;
  const bool follows = family == Family::value || family == Family::repeat;
  return path == other.path && error == other.error &&
         (phase == other.phase || (follows && phase < other.phase));
}

}  // namespace ctc
