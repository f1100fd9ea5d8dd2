#include "judge/known.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/files.h"
#include "base/input_error.h"

namespace ctc {
namespace {

std::string read_words(const JsonField& field) {
  if (field.text().empty()) field.fail("it may not be empty");
  return field.text();
}

KnownFinding read_entry(const JsonField& field) {
  field.allow_only(
      {"id", "backend", "versions", "kind", "phase", "trigger", "message", "reason", "link"});
  KnownFinding entry{.id = read_words(field.require("id")),
                     .versions = VersionRange(field.require("versions")),
                     .trigger = read_trigger(field.require("trigger")),
                     .reason = read_words(field.require("reason"))};
  for (const JsonField& name : field.require("backend").one_or_more())
    entry.backends.push_back(read_words(name));
  for (const JsonField& kind : field.require("kind").one_or_more())
    entry.kinds.push_back(kind.named<Kind>());
  if (const auto phase = field.find("phase")) entry.phase = phase->named<Phase>();
  if (const auto message = field.find("message")) entry.message = message->text();
  if (const auto link = field.find("link")) entry.link = link->text();
  return entry;
}

KnownFindings read_entries(const JsonField& root) {
  root.check_format(kKnownFormat, 1);
  root.allow_only({"format", "version", "findings"});
  KnownFindings entries;
  for (const JsonField& item : root.require("findings").items()) {
    KnownFinding entry = read_entry(item);
    if (std::ranges::find(entries, entry.id, &KnownFinding::id) != entries.end()) {
      item.require("id").fail(item.require("id").shown() + " is the id of an earlier entry too");
    }
    entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace

bool KnownFinding::applies(const BackendStatus& backend, const Scene& scene) const {
  return std::ranges::count(backends, backend.name) +
                 std::ranges::count(backends, backend.short_name()) >
             0 &&
         (phase != Phase::backward || scene.call.requires_grad) && meets(scene, trigger) &&
         versions.contains(backend.info.value().version);
}

bool KnownFinding::matches(const BackendStatus& backend, const Scene& scene,
                           const Finding& finding) const {
  return std::ranges::find(kinds, finding.kind) != kinds.end() &&
         phase.value_or(finding.phase) == finding.phase &&
         finding.message.find(message) != std::string::npos && applies(backend, scene);
}

KnownFindings read_known_findings(const std::filesystem::path& file) {
  const std::string text = read_file(file);
  try {
    const Json document = parse_json(text);
    return read_entries(JsonField(document));
  } catch (const InputError& error) {
    throw error.inside(file.string());
  }
}

}  // namespace ctc
