#include "report/report_json.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cmath>

#include "report/finding_text.h"
#include "report/verdict.h"

namespace ctc {
namespace {

template <class Items, class Convert>
Json list_of(const Items& items, Convert convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

Json known_json(const KnownFinding* entry) {
  Json out{{"id", entry->id},
           {"reason", entry->reason},
           {"link", entry->link},
           {"trigger", trigger_json(entry->trigger)}};
  if (!entry->title.empty()) out["title"] = entry->title;
  if (!entry->workaround.empty()) out["workaround"] = entry->workaround;
  if (!entry->fixed_on.empty()) out["fixed_on"] = entry->fixed_on;
  return out;
}

// Two digits are enough for a picture.
Json cell_json(double error) {
  if (std::isnan(error)) return nullptr;
  if (error == 0) return 0;
  return number_json(std::strtod(fmt::format("{:.2g}", error).c_str(), nullptr));
}

Json error_map_json(const ErrorMap& map) {
  Json out{{"sample", map.sample},
           {"frames", map.frames},
           {"classes", map.classes},
           {"bound", number_json(map.bound)},
           {"cells", list_of(map.cells, [](const auto& row) { return list_of(row, cell_json); })}};
  if (!map.outside.empty()) out["outside"] = map.outside;
  return out;
}

void add_bug(const Bug& bug, Json& out) {
  out["trigger"] = trigger_json(bug.trigger);
  out["trigger_text"] = bug.sentence();
  out["count"] = bug.count;
  out["first_case"] = bug.first_case;
  if (bug.facts.empty()) return;
  out["unneeded"] = bug.unneeded;
  if (!bug.shapes.empty()) out["error_shapes"] = error_shapes_json(bug.shapes);
  out["reproduced"] = bug.reproduced;
  out["cut_short"] = bug.cut_short;
  out["earlier_calls"] = bug.earlier_calls;
  out["accounts_for"] = bug.accounts_for;
  for (const auto& [name, value] : bug.facts) out["facts"][name] = field_json(value);
}

Json finding_json(const Finding& finding) {
  Json out = {{"kind", name_of(finding.kind)},
              {"phase", name_of(finding.phase)},
              {"signature", finding.signature}};
  add_location(finding.where, out);
  if (finding.mismatch) {
    out["value"] = number_json(finding.mismatch->value);
    out["expected"] = number_json(finding.mismatch->expected + 0.0);
    out["bound"] = number_json(finding.mismatch->bound);
    out["elements"] = finding.elements;
    out["samples"] = finding.samples;
  }
  out["message"] = finding.message;
  if (!finding.error.empty()) out["error"] = finding.error;
  if (!finding.site.empty()) out["site"] = finding.site;
  if (!finding.death.empty()) out["death"] = finding.death;
  if (!finding.help.empty()) out["help"] = finding.help;
  if (finding.known != nullptr) out["known"] = known_json(finding.known);
  if (finding.recognised != nullptr) out["recognised"] = known_json(finding.recognised);
  if (finding.input) out["input"] = excerpt_json(*finding.input);
  if (!finding.inherited_from.empty()) out["inherited_from"] = finding.inherited_from;
  return out;
}

Json unjudged_json(const Unjudged& unjudged) {
  return {{"losses", unjudged.losses},
          {"gradient_elements", unjudged.gradient_elements},
          {"ill_conditioned_samples", unjudged.ill_conditioned_samples}};
}

Json bound_use_json(const BoundUse& use) {
  return {{"loss", use.loss}, {"gradient", use.gradient}};
}

Json row_json(const ReportRow& row) {
  const Result& result = *row.result;
  Json out = {{"case", result.case_name},  {"file", result.file},
              {"backend", result.backend}, {"call", fields_json(result.fields)},
              {"path", result.path},       {"status", name_of(result.status)}};
  if (!result.reason.empty()) out["reason"] = result.reason;
  out["loss"] = numbers_json(result.loss);
  out["reference_loss"] = numbers_json(result.verdict.reference_loss);
  out["findings"] = list_of(result.verdict.findings, finding_json);
  if (row.bug != nullptr) add_bug(*row.bug, out);
  if (!result.error_maps.empty()) out["error_maps"] = list_of(result.error_maps, error_map_json);
  if (result.ran()) {
    out["unjudged"] = unjudged_json(result.verdict.unjudged);
    out["bound_used"] = bound_use_json(result.verdict.bound_use);
  }
  return out;
}

Json value_counts_json(const ValueCounts& values) {
  return {{"asked", values.asked},     {"compared", values.compared},
          {"failed", values.failed},   {"declined", values.declined},
          {"avoided", values.avoided}, {"why_declined", values.why_declined}};
}

Json summary_json(const Summary& summary) {
  Json out = {{"cases", summary.cases}, {"calls", summary.calls()}};
  for (const std::string& status : all_names<Status>())
    out[status] = summary.with(*find_named<Status>(status));
  out["compared"] = summary.all_values().compared;
  out["declined"] = summary.all_values().declined;
  out["values"] = Json::object();
  for (const auto& [backend, values] : summary.values)
    out["values"][backend] = value_counts_json(values);
  out["warnings"] = summary.warnings;
  out["unjudged"] = unjudged_json(summary.unjudged);
  out["bound_used"] = bound_use_json(summary.bound_use);
  out["seconds"] = std::round(summary.seconds * 1000) / 1000;
  return out;
}

Json environment_json(const Report& report) {
  Json out = {{"ctc_conform", report.environment.program_version},
              {"system", report.environment.system},
              {"vector_target", report.environment.vector_target},
              {"backends", list_of(report.backends, backend_json)},
              {"backends_named", report.backends_were_named}};
  const PythonSetup& setup = report.python_setup;
  if (!setup.file.empty()) out["setup"] = setup.file;
  if (setup.emulates_cuda) out["emulate_cuda"] = true;
  if (!setup.extensions.empty()) out["extensions"] = setup.extensions;
  return out;
}

Json script_json(const Script& script) {
  return {{"file", script.file}, {"outcome", name_of(script.outcome)}, {"note", script.note}};
}

Json case_note_json(const CaseNote& note) {
  return {{"case", note.name},
          {"file", note.file},
          {"description", note.description},
          {"source", note.source}};
}

}  // namespace

Json report_json(const Report& report) {
  const auto error_json = [](const InputError& error) {
    return Json{{"message", error.what()}, {"help", error.help()}};
  };
  Json out = {{"format", kReportFormat},
              {"version", 1},
              {"verdict", name_of(verdict_of(report))},
              {"why_incomplete", list_of(why_incomplete(report), error_json)},
              {"environment", environment_json(report)},
              {"summary", summary_json(report.summary)},
              {"results", list_of(report.rows(), row_json)},
              {"bugs", list_of(group_by_bug(report), bug_group_json)},
              {"errors", list_of(report.errors, error_json)},
              {"obstacles", list_of(report.obstacles, error_json)},
              {"warnings", report.warnings},
              {"stale", list_of(report.summary.stale(), known_json)},
              {"known_seen", list_of(report.summary.seen(), known_json)},
              {"unmet_requirements", report.unmet_requirements},
              {"case_notes", list_of(report.cases, case_note_json)},
              {"scripts", list_of(report.scripts, script_json)}};
  if (const std::optional<CampaignRecord>& campaign = report.campaign) {
    out["campaign"] = {{"seed", campaign->seed},        {"profile", campaign->profile},
                       {"shard", campaign->shard},      {"shards", campaign->shards},
                       {"reached", campaign->reached},  {"interrupted", campaign->interrupted},
                       {"settings", campaign->settings}};
    if (!campaign->suite.empty()) out["campaign"]["suite"] = campaign->suite;
    if (!campaign->merged_shards.empty()) {
      out["campaign"]["merged_shards"] = campaign->merged_shards;
      out["campaign"]["missing_shards"] = campaign->missing_shards();
    }
    out["coverage"] = list_of(campaign->coverage, [](const CoverageRow& row) {
      return Json{
          {"backend", row.backend}, {"group", row.group}, {"name", row.name}, {"cases", row.cases}};
    });
  }
  return out;
}

Json bug_group_json(const BugGroup& group) {
  const Result& result = *group.row.result;
  Json out{{"backend", result.backend},
           {"status", name_of(group.is_new() ? Status::diverged : Status::known)},
           {"case", result.case_name},
           {"file", result.file},
           {"title", title_of(*group.finding)}};
  out.update(finding_json(*group.finding));
  if (group.row.bug != nullptr) add_bug(*group.row.bug, out);
  if (!group.shapes.empty()) out["error_shapes"] = error_shapes_json(group.shapes);
  out["trigger_text"] = trigger_text(group.row, *group.finding);
  out["count"] = group.calls;
  out["results"] = group.rows;
  return out;
}

Json backend_json(const BackendStatus& backend) {
  Json out = {{"name", backend.name}, {"available", backend.info.has_value()}};
  out.update(backend.info ? backend_info_json(*backend.info)
                          : Json{{"reason", backend.problem}, {"help", backend.remedy}});
  return out;
}

void add_location(const Location& where, Json& object) {
  if (where.sample) object["sample"] = *where.sample;
  if (where.frame) object["frame"] = *where.frame;
  if (where.class_index) object["class"] = *where.class_index;
}

}  // namespace ctc
