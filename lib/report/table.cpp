#include "report/table.h"

#include <fmt/color.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"

namespace ctc {
namespace {

constexpr std::size_t kMaxMessageBytes = 300;
constexpr std::string_view kIndent = "    ";

using Group = std::vector<const Result*>;

std::string outcome_key(const Result& result) {
  std::string key = result.case_name + '\n' + name_of(result.status);
  if (result.status == Status::skipped) key += result.reason;
  if (result.status == Status::pass && !result.reason.empty()) key += " rejected";
  for (const Finding& finding : result.verdict.findings) key += '\n' + finding.signature;
  return key;
}

// The fields that all calls of the group share, and that set it apart from the case's other calls.
CallFields distinguishing_fields(const Group& group, std::span<const Result> all) {
  CallFields fields = group.front()->fields;
  std::erase_if(fields, [&](const auto& field) {
    const auto has_it = [&](const Result& result) {
      const auto own = result.fields.find(field.first);
      return own != result.fields.end() && own->second == field.second;
    };
    const bool shared =
        std::ranges::all_of(group, [&](const Result* result) { return has_it(*result); });
    return !shared || (group.size() > 1 && std::ranges::all_of(all, has_it));
  });
  return fields;
}

std::string detail_line(const std::string& text) {
  return fmt::format("{}{}\n", kIndent, printable(shortened(text, kMaxMessageBytes)));
}

std::string details(const Group& group) {
  const Result& first = *group.front();
  std::string text;
  if (!first.ran()) {
    std::vector<std::string> reasons;
    for (const Result* result : group) {
      if (std::ranges::find(reasons, result->reason) != reasons.end()) continue;
      text += detail_line(reasons.emplace_back(result->reason));
    }
  } else if (!first.reason.empty()) {
    text += detail_line("rightly rejected: " + shortened(first.reason, 100));
  }
  if (first.status == Status::diverged && group.size() > 1)
    text += detail_line("in the call " + to_text(first.fields));
  for (const Finding& finding : first.verdict.findings) {
    text += detail_line(finding_text(finding));
    if (!finding.help.empty()) text += detail_line("help: " + finding.help);
    if (finding.known != nullptr) text += detail_line("known as " + finding.known->id);
    if (!finding.inherited_from.empty())
      text += detail_line("inherited from " + finding.inherited_from);
  }
  return text;
}

std::string status_cell(Status status, bool colour) {
  using Colour = fmt::terminal_color;
  constexpr std::array kColours{Colour::green, Colour::red, Colour::yellow, Colour::bright_black,
                                Colour::cyan};
  const fmt::text_style style =
      colour ? fmt::fg(kColours.at(static_cast<std::size_t>(status))) : fmt::text_style();
  return fmt::format(style, "{:<11}", name_of(status));
}

std::string group_text(const Table& table, const Group& group, std::span<const Result> all,
                       std::size_t calls) {
  const Result& first = *group.front();
  const std::string fields = to_text(distinguishing_fields(group, all));
  return fmt::format("{}  {:<{}}  {:>5}  {}{}\n{}", status_cell(first.status, table.colour),
                     printable(first.backend), table.backend_width, calls,
                     printable(first.case_name), fields.empty() ? "" : "  [" + fields + "]",
                     details(group));
}

std::string value_remarks(const std::string& backend, const ValueCounts& values) {
  std::string text;
  if (values.declined > values.compared + values.failed) {
    text += fmt::format(
        "warning: {} declined {} that it offers, and {} had their values compared: {}\n",
        printable(backend), counted(values.declined, "valid call"), values.compared,
        printable(shortened(values.why_declined, kMaxMessageBytes)));
  }
  if (values.avoided > 0) {
    text += fmt::format("{} skipped on {}, for meeting the trigger of a crash or hang above\n",
                        counted(values.avoided, "case"), printable(backend));
  }
  return text;
}

}  // namespace

std::string Table::header() const {
  return fmt::format("{:<11}  {:<{}}  CALLS  CASE\n", "STATUS", "BACKEND", backend_width);
}

std::string Table::rows(std::span<const Result> results) const {
  std::vector<Group> groups;
  std::map<std::string, std::size_t> group_of;
  for (const Result& result : results) {
    const std::size_t index =
        every_call ? groups.size()
                   : group_of.try_emplace(outcome_key(result), groups.size()).first->second;
    if (index == groups.size()) groups.emplace_back();
    groups[index].push_back(&result);
  }
  std::string text;
  for (const Group& group : groups) text += group_text(*this, group, results, group.size());
  return text;
}

std::string Table::row(const Bug& bug) const {
  const Result& result = bug.result;
  std::string text = group_text(*this, {&result}, {&result, 1}, bug.count);
  if (result.status != Status::diverged) return text;
  text += detail_line(bug.sentence());
  if (!result.file.empty()) text += fmt::format("{}saved as {}\n", kIndent, printable(result.file));
  for (const std::string& name : bug.accounts_for)
    text += detail_line("accounts for " + name + " too");
  return text;
}

std::string finding_text(const Finding& finding) {
  std::string text =
      fmt::format("{} ({}): {}", name_of(finding.kind), name_of(finding.phase), finding.message);
  if (finding.elements > 1) {
    text += fmt::format(" (the worst of {} in {})", finding.elements,
                        counted(finding.samples, "sample"));
  }
  return text;
}

std::string size_text(const Problem& problem) {
  const auto [frames, batch, classes] = problem.shape;
  return fmt::format("T={} N={} C={} L={}", frames, batch, classes, problem.longest_label());
}

std::string summary_text(const Report& report) {
  const Summary& summary = report.summary;
  std::string text = fmt::format("{}, {} in {:.1f} s:", counted(summary.cases, "case"),
                                 counted(summary.calls(), "call"), summary.seconds);
  for (const std::string& status : all_names<Status>()) {
    text += fmt::format(" {} {},", summary.with(*find_named<Status>(status)), status);
  }
  text.back() = '\n';
  if (summary.values) {
    const ValueCounts all = summary.all_values();
    text += fmt::format("values were compared in {}; {} declined\n", counted(all.compared, "call"),
                        all.declined);
    for (const auto& [backend, values] : *summary.values) text += value_remarks(backend, values);
  }
  for (const std::string& warning : report.warnings)
    text += "warning: " + printable(shortened(warning, 2 * kMaxMessageBytes)) + '\n';
  if (summary.warnings > 0) {
    text += fmt::format("{}, which only --strict makes a failure\n",
                        counted(summary.warnings, "warning"));
  }
  const Unjudged& unjudged = summary.unjudged;
  if (unjudged.losses + unjudged.gradient_elements > 0) {
    text += fmt::format("not judged, for want of a right value: {} and {}\n",
                        counted(unjudged.losses, "loss"),
                        counted(unjudged.gradient_elements, "gradient element"));
  }
  if (unjudged.ill_conditioned_samples > 0) {
    text += fmt::format(
        "too ill-conditioned to judge: the gradient of {}, which rounding alone can put that far "
        "off\n",
        counted(unjudged.ill_conditioned_samples, "sample"));
  }
  for (const KnownFinding* entry : summary.stale()) {
    text +=
        fmt::format("stale: the trigger of the known finding {} was met, but it did not show{}\n",
                    printable(entry->id),
                    entry->fixed_on.empty() ? "" : ", even in its own case, so it covered nothing");
  }
  return text;
}

}  // namespace ctc
