#include "report/report_reader.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/json_file.h"
#include "report/old_reports.h"

namespace ctc {
namespace {

// The items of a member that may be absent.
template <class Read>
auto each_of(const JsonField& object, const char* key, Read read) {
  std::vector<std::invoke_result_t<Read, const JsonField&>> values;
  if (const auto list = object.find(key)) {
    for (const JsonField& item : list->items()) values.push_back(std::invoke(read, item));
  }
  return values;
}

std::string text_of(const JsonField& object, const char* key) {
  const auto member = object.find(key);
  return member ? member->text() : "";
}

std::optional<std::size_t> index_of(const JsonField& object, const char* key) {
  const auto member = object.find(key);
  return member ? std::optional(member->natural()) : std::nullopt;
}

Unjudged read_unjudged(const JsonField& object) {
  const JsonField field = object.require("unjudged");
  return {field.require("losses").natural(), field.require("gradient_elements").natural(),
          index_of(field, "ill_conditioned_samples").value_or(0)};
}

BoundUse read_bound_use(const JsonField& object) {
  const JsonField field = object.require("bound_used");
  return {field.require("loss").number(), field.require("gradient").number()};
}

Summary read_summary(const JsonField& field) {
  Summary summary{.cases = field.require("cases").natural(),
                  .seconds = field.require("seconds").finite_number(),
                  .warnings = field.require("warnings").natural(),
                  .unjudged = read_unjudged(field),
                  .bound_use = read_bound_use(field)};
  std::ranges::transform(enum_names(Status{}), summary.statuses.begin(),
                         [&](const char* name) { return field.require(name).natural(); });
  if (!field.find("values")) return summary;
  for (const auto& member : field.require("values").members()) {
    const auto count = [&](const char* key) { return member.second.require(key).natural(); };
    summary.values[member.first] =
        ValueCounts{count("asked"),    count("compared"), count("failed"),
                    count("declined"), count("avoided"),  text_of(member.second, "why_declined")};
  }
  return summary;
}

InputError read_error(const JsonField& field) {
  return {"", field.require("message").text(), text_of(field, "help")};
}

BackendStatus read_backend(const JsonField& field) {
  BackendStatus backend{
      field.require("name").text(), {}, text_of(field, "reason"), text_of(field, "help")};
  if (field.require("available").flag()) backend.info = read_backend_info(field);
  return backend;
}

ErrorMap read_error_map(const JsonField& field) {
  ErrorMap map{field.require("sample").natural(), field.require("frames").natural(),
               field.require("classes").natural(), field.require("bound").number()};
  if (!(map.bound >= 0)) field.require("bound").fail("a bound must be 0 or more");
  for (const JsonField& row : field.require("cells").one_or_more()) {
    std::vector<double>& cells = map.cells.emplace_back();
    for (const JsonField& cell : row.one_or_more())
      cells.push_back(cell.json().is_null() ? kNan : cell.number());
    if (cells.size() != map.cells.front().size()) row.fail("this row's length is not the first's");
  }
  if (const auto outside = field.find("outside")) {
    for (const JsonField& row : outside->items()) {
      std::vector<bool>& flags = map.outside.emplace_back();
      for (const JsonField& flag : row.items()) flags.push_back(flag.flag());
    }
    const auto size = [](const auto& row) { return row.size(); };
    if (!std::ranges::equal(map.outside, map.cells, {}, size, size))
      outside->fail("this must have the shape of `cells`");
  }
  return map;
}

Bug read_bug(const JsonField& field, Result result) {
  Bug bug{.result = std::move(result)};
  bug.trigger = read_trigger(field.require("trigger"));
  bug.unneeded = each_of(field, "unneeded", &JsonField::text);
  bug.count = field.require("count").natural();
  bug.first_case = field.require("first_case").natural();
  bug.accounts_for = each_of(field, "accounts_for", &JsonField::text);
  bug.earlier_calls = index_of(field, "earlier_calls").value_or(0);
  if (const auto reproduced = field.find("reproduced")) bug.reproduced = reproduced->flag();
  if (const auto cut_short = field.find("cut_short")) bug.cut_short = cut_short->flag();
  if (const auto shapes = field.find("error_shapes")) bug.shapes = read_error_shapes(*shapes);
  if (const auto facts = field.find("facts")) {
    for (const auto& [name, value] : facts->members())
      bug.facts[name] = read_fact_value(name, value);
  }
  return bug;
}

CampaignRecord read_campaign(const JsonField& root) {
  const JsonField field = root.require("campaign");
  const JsonField seed = field.require("seed");
  if (!seed.json().is_number_unsigned()) seed.fail(seed.shown() + " is not a seed");
  const JsonField shards = field.require("shards");
  if (shards.natural() > kMostShards)
    shards.fail(shards.shown() + " is over the limit of a million shards");
  const auto read_shard = [&](const JsonField& number) {
    if (number.natural() < 1 || number.natural() > shards.natural())
      number.fail(number.shown() + " is not a shard from 1 to " + shards.shown());
    return number.natural();
  };
  CampaignRecord campaign{.seed = seed.json().get<std::uint64_t>(),
                          .profile = field.require("profile").text(),
                          .shard = read_shard(field.require("shard")),
                          .shards = shards.natural(),
                          .interrupted = field.require("interrupted").flag(),
                          .merged_shards = each_of(field, "merged_shards", read_shard)};
  campaign.suite = each_of(field, "suite", &JsonField::text);
  std::ranges::sort(campaign.merged_shards);
  for (const auto& [axis, length] : field.require("reached").members())
    campaign.reached[axis] = length.natural();
  for (const auto& [flag, value] : field.require("settings").members())
    campaign.settings[flag] = value.text();
  campaign.coverage = each_of(root, "coverage", [](const JsonField& row) {
    return CoverageRow{row.require("backend").text(), row.require("group").text(),
                       row.require("name").text(), row.require("cases").natural()};
  });
  return campaign;
}

}  // namespace

Report ReportReader::read(const std::filesystem::path& file) {
  return read_json_file(file, [&](const JsonField& root) { return read_document(root); });
}

// Here and below, nested braces name their type. If they do not, and a later field is bad, GCC 12
// destroys their members twice.
Report ReportReader::read_document(const JsonField& root) {
  static_cast<void>(root.require("format"));
  root.check_format(kReportFormat, 1);
  const JsonField environment = root.require("environment");
  const std::optional<JsonField> emulates = environment.find("emulate_cuda");
  Report report{.environment = Environment{environment.require("ctc_conform").text(),
                                           text_of(environment, "system"),
                                           text_of(environment, "vector_target")},
                .backends = each_of(environment, "backends", read_backend),
                .backends_were_named = environment.require("backends_named").flag(),
                .python_setup = {text_of(environment, "setup"), emulates && emulates->flag(),
                                 each_of(environment, "extensions", &JsonField::text)},
                .summary = read_summary(root.require("summary")),
                .unmet_requirements = each_of(root, "unmet_requirements", &JsonField::text)};
  report.cases = each_of(root, "case_notes", [](const JsonField& note) {
    return CaseNote{note.require("case").text(), text_of(note, "file"),
                    text_of(note, "description"), text_of(note, "source")};
  });
  for (const JsonField& item : root.require("results").items()) {
    Result result = read_result(item);
    if (std::ranges::count(report.backends, result.backend, &BackendStatus::name) == 0)
      item.require("backend").fail("it is not among the environment's backends");
    const bool needs_finding =
        item.find("trigger") || result.status == Status::diverged || root.find("campaign");
    if (needs_finding && result.verdict.findings.empty()) item.fail("this result needs a finding");
    if (item.find("trigger")) {
      report.bugs.push_back(read_bug(item, std::move(result)));
    } else {
      report.results.push_back(std::move(result));
    }
  }
  report.scripts = each_of(root, "scripts", [](const JsonField& script) {
    return Script{script.require("file").text(), script.require("outcome").named<ScriptOutcome>(),
                  text_of(script, "note")};
  });
  report.errors = each_of(root, "errors", read_error);
  report.obstacles = each_of(root, "obstacles", read_error);
  report.warnings = each_of(root, "warnings", &JsonField::text);
  for (const bool showed : {false, true}) {
    for (const JsonField& entry : root.require(showed ? "known_seen" : "stale").items())
      (showed ? report.summary.known_seen : report.summary.known_due).insert(read_known(entry));
  }
  if (root.find("campaign")) report.campaign = read_campaign(root);
  convert_old_report(root, report);
  return report;
}

Result ReportReader::read_result(const JsonField& field) {
  Result result{
      .case_name = field.require("case").text(),
      .file = text_of(field, "file"),
      .backend = field.require("backend").text(),
      .fields = read_call_matrix(field.require("call")).front(),
      .path = text_of(field, "path"),
      .status = field.require("status").named<Status>(),
      .reason = text_of(field, "reason"),
      .loss = each_of(field, "loss", &JsonField::number),
      .verdict = Verdict{each_of(field, "findings",
                                 [&](const JsonField& item) { return read_finding(item); }),
                         each_of(field, "reference_loss", &JsonField::number)},
      .error_maps = each_of(field, "error_maps", read_error_map)};
  if (result.ran()) {
    result.verdict.unjudged = read_unjudged(field);
    result.verdict.bound_use = read_bound_use(field);
  }
  return result;
}

Finding ReportReader::read_finding(const JsonField& field) {
  Finding finding{
      .kind = field.require("kind").named<Kind>(),
      .phase = field.require("phase").named<Phase>(),
      .message = field.require("message").text(),
      .where = {index_of(field, "sample"), index_of(field, "frame"), index_of(field, "class")},
      .elements = index_of(field, "elements").value_or(1),
      .samples = index_of(field, "samples").value_or(1),
      .error = text_of(field, "error"),
      .signature = field.require("signature").text(),
      .inherited_from = text_of(field, "inherited_from"),
      .help = text_of(field, "help"),
      .site = text_of(field, "site"),
      .death = text_of(field, "death")};
  if (const auto value = field.find("value")) {
    finding.mismatch = {value->number(), field.require("expected").number(),
                        field.require("bound").number()};
  }
  if (const auto known = field.find("known")) finding.known = read_known(*known);
  if (const auto entry = field.find("recognised")) finding.recognised = read_known(*entry);
  if (const auto input = field.find("input")) finding.input = read_excerpt(*input);
  return finding;
}

const KnownFinding* ReportReader::read_known(const JsonField& field) {
  const KnownFinding entry{.id = field.require("id").text(),
                           .trigger = read_trigger(field.require("trigger")),
                           .reason = text_of(field, "reason"),
                           .link = text_of(field, "link"),
                           .title = text_of(field, "title"),
                           .workaround = text_of(field, "workaround")};
  KnownFinding& kept = known_.try_emplace(entry.id, entry).first->second;
  for (const std::string& backend : each_of(field, "fixed_on", &JsonField::text))
    kept.fixed_on.insert(backend);
  return &kept;
}

}  // namespace ctc
