#include "judge/known.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/json_file.h"
#include "base/text.h"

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
  const auto is_named = [&](const std::string& name) {
    return std::ranges::count(backends, name) > 0;
  };
  return (is_named(backend.name) || is_named(backend.short_name())) &&
         (phase != Phase::backward || scene.call.requires_grad) && meets(scene, trigger) &&
         versions.contains(backend.info.value().version);
}

bool KnownFinding::matches(const BackendStatus& backend, const Scene& scene,
                           const Finding& finding) const {
  return std::ranges::find(kinds, finding.kind) != kinds.end() &&
         phase.value_or(finding.phase) == finding.phase &&
         finding.message.find(message) != std::string::npos && applies(backend, scene);
}

const KnownFinding* find_known(const KnownFindings& known, const BackendStatus& backend,
                               const Scene& scene, const Finding& finding) {
  const Scene place = scene.at(finding.where.sample, finding.where.frame);
  const auto entry = std::ranges::find_if(known, [&](const KnownFinding& candidate) {
    return candidate.matches(backend, place, finding);
  });
  return entry == known.end() ? nullptr : &*entry;
}

std::string with_known_entry(const std::string& text, const Json& entry) {
  Json wanted = parse_json(text);
  std::string addition = read_entries(JsonField(wanted)).empty() ? "" : ",";
  wanted["findings"].push_back(entry);
  static_cast<void>(read_entries(JsonField(wanted)));
  const std::string pretty = pretty_json(entry);
  for (const std::string_view line : lines_of(pretty)) addition.append("\n    ").append(line);

  // A bracket may be in a string or a comment, so the parser says which one ends the list.
  for (std::size_t end = text.rfind(']'); end != std::string::npos && end > 0;
       end = text.rfind(']', end - 1)) {
    for (const std::size_t at : {text.find_last_not_of(" \t\r\n", end - 1) + 1, end}) {
      std::string edited =
          text.substr(0, at) + addition + (at == end ? "\n  " : "") + text.substr(at);
      if (Json::parse(edited, nullptr, /*allow_exceptions=*/false, /*ignore_comments=*/true) ==
          wanted)
        return edited;
    }
  }
  return pretty_json(wanted);
}

KnownFindings read_known_findings(const std::filesystem::path& file) {
  return read_json_file(file, read_entries);
}

}  // namespace ctc
