#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "report/campaign_text.h"
#include "report/documents.h"
#include "report/finding_text.h"
#include "report/heat_map.h"
#include "report/render.h"
#include "report/table.h"

namespace ctc {
namespace {

using CaseKey = std::pair<std::string, std::string>;  // The name and the file.

constexpr std::array kWorstFirst{Status::diverged, Status::known, Status::pass, Status::unsupported,
                                 Status::skipped};

std::size_t column_of(const Report& report, const std::string& backend) {
  return std::ranges::find(report.backends, backend, &BackendStatus::name) -
         report.backends.begin();
}

// Other schemes, such as javascript:, stay text.
Json link_view(const std::string& address) {
  if (address.empty()) return false;
  return {{"address", address},
          {"is_web", address.starts_with("https://") || address.starts_with("http://")}};
}

Json finding_view(const Report& report, const FindingGroup& group, std::size_t number) {
  const Result& result = *group.row.result;
  const Finding& finding = *group.finding;
  const ErrorMap* map = result.error_map(finding);
  const KnownFinding* known = finding.known;
  return {{"number", number},
          {"standing", standing_of(result, finding)},
          {"status", name_of(result.status)},
          {"column", column_of(report, result.backend)},
          {"kind", name_of(finding.kind)},
          {"phase", name_of(finding.phase)},
          {"case", result.case_name},
          {"backend", result.backend},
          {"path", result.path},
          {"call", to_text(result.fields)},
          {"calls", counted(group.calls, "call")},
          {"message", shortened(finding.message, 4000)},
          {"trigger", trigger_text(group.row, finding)},
          {"command", replay_command(report, group.row, finding)},
          {"inherited_from", finding.inherited_from},
          {"known", known == nullptr ? Json()
                                     : Json{{"id", known->id},
                                            {"reason", known->reason},
                                            {"link", link_view(known->link)}}},
          {"map", map == nullptr ? Json() : heat_map_view(*map)}};
}

// The calls of one case on one backend that have one status.
struct Mark {
  std::size_t calls = 0;
  std::set<std::string> notes;
  std::set<std::string> kinds;
  std::size_t first_finding = 0;  // Counted from 1.
};
using Row = std::vector<std::map<Status, Mark>>;

Json row_view(const CaseKey& key, const Row& row, const CaseNote* note) {
  Json view{{"case", key.first},
            {"file", key.second},
            {"description", note == nullptr ? "" : note->description},
            {"link", link_view(note == nullptr ? "" : note->source)}};
  for (const std::map<Status, Mark>& cell : row) {
    Json marks = Json::array();
    for (const Status status : kWorstFirst) {
      if (!cell.contains(status)) continue;
      const Mark& mark = cell.at(status);
      const std::vector<std::string> kinds(mark.kinds.begin(), mark.kinds.end());
      marks.push_back(
          {{"status", name_of(status)},
           {"count", mark.calls > 1 ? Json(mark.calls) : Json()},
           {"kinds", listed(kinds, "and")},
           {"note", shortened(listed({mark.notes.begin(), mark.notes.end()}, "and"), 500)},
           {"finding", mark.first_finding > 0 ? Json(mark.first_finding) : Json()}});
    }
    view["cells"].push_back({{"marks", std::move(marks)}});
  }
  return view;
}

Json matrix_view(const Report& report, const std::vector<FindingGroup>& groups) {
  std::vector<CaseKey> order;
  std::map<CaseKey, Row> rows;
  const auto mark_of = [&](const Result& result) -> Mark& {
    const auto [row, is_new] =
        rows.try_emplace({result.case_name, result.file}, report.backends.size());
    if (is_new) order.push_back(row->first);
    return row->second.at(column_of(report, result.backend))[result.status];
  };
  for (const ReportRow& row : report.rows()) {
    const Result& result = *row.result;
    Mark& mark = mark_of(result);
    mark.calls += row.calls();
    if (!result.reason.empty()) mark.notes.insert(result.reason);
    for (const Finding& finding : result.verdict.findings) mark.kinds.insert(name_of(finding.kind));
  }
  for (std::size_t i = groups.size(); i > 0; --i)
    mark_of(*groups[i - 1].row.result).first_finding = i;
  std::map<CaseKey, const CaseNote*> notes;
  for (const CaseNote& note : report.cases) notes[{note.name, note.file}] = &note;
  Json view = Json::array();
  for (const CaseKey& key : order) view.push_back(row_view(key, rows.at(key), notes[key]));
  return view;
}

Json coverage_view(const CampaignRecord& campaign) {
  Json backends = Json::array();
  for (const CoverageRow& row : campaign.coverage) {
    if (backends.empty() || backends.back()["backend"] != row.backend)
      backends.push_back({{"backend", row.backend}, {"missed", 0}, {"groups", Json::array()}});
    Json& groups = backends.back()["groups"];
    if (groups.empty() || groups.back()["group"] != row.group)
      groups.push_back({{"group", row.group}});
    if (is_pair(row) && row.cases > 0) {
      groups.back()["pairs_hit"] = groups.back().value("pairs_hit", 0) + 1;
      continue;
    }
    groups.back()["traits"].push_back(
        {{"trait", row.name}, {"cases", row.cases}, {"is_missed", row.cases == 0}});
    if (row.cases == 0) backends.back()["missed"] = backends.back()["missed"].get<int>() + 1;
  }
  return {{"line", campaign_line(campaign)},
          {"reached", reached_text(campaign)},
          {"coverage", backends}};
}

}  // namespace

std::string html_page(const Report& report) {
  const Summary& summary = report.summary;
  const std::vector<FindingGroup> groups = group_findings(report);
  const std::string totals = summary_text(report);
  Json view{{"headline", headline(report)},
            {"totals", fmt::format("{}, {} in {:.1f} s", counted(summary.cases, "case"),
                                   counted(summary.calls(), "call"), summary.seconds)},
            {"program_version", report.environment.program_version},
            {"system", report.environment.system},
            {"campaign", report.campaign ? coverage_view(*report.campaign) : Json()},
            {"has_rows", !report.rows().empty()},
            {"rows", matrix_view(report, groups)},
            {"has_findings", !groups.empty()}};
  const std::vector<std::string_view> remarks = lines_of(totals);
  view["remarks"] = std::vector<std::string>(remarks.begin() + 1, remarks.end());
  for (const Status status : kWorstFirst)
    view["statuses"].push_back({{"status", name_of(status)}, {"count", summary.with(status)}});
  for (const InputError& problem : report.problems()) view["problems"].push_back(problem.what());
  for (const BackendStatus& backend : report.backends) {
    view["backends"].push_back({{"backend", backend.name},
                                {"column", column_of(report, backend.name)},
                                {"version", backend.info ? backend.info->version : "did not run"},
                                {"problem", backend.problem}});
  }
  std::set<std::string> kinds;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    view["findings"].push_back(finding_view(report, groups[i], i + 1));
    kinds.insert(name_of(groups[i].finding->kind));
  }
  view["all_kinds"] = kinds;
  return render("report.html", view, Language::markup);
}

}  // namespace ctc
