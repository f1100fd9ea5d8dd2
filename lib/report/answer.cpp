#include "report/answer.h"

#include <fmt/color.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "report/finding_text.h"
#include "report/scores.h"
#include "report/table.h"

namespace ctc {
namespace {

constexpr std::size_t kMaxRemarkBytes = 300;
// A screen of 50, less the verdict, a blank line, and what progress leaves in a log.
constexpr std::size_t kLinesForTheAnswer = 46;
constexpr std::size_t kBugIndent = 7;

std::string scores_text(std::span<const Score> scores) {
  std::vector<std::array<std::string, 3>> rows;
  std::array<std::size_t, 2> widths{};
  for (const Score& score : scores) {
    const BackendStatus& backend = *score.backend;
    // A function or a plugin that states no version has 0.
    const bool has_version = backend.info && backend.info->version != "0";
    const auto& row = rows.emplace_back(
        std::array{printable(backend.name + (has_version ? " " + backend.info->version : "")),
                   score.result_text(), printable(score.remarks_text())});
    for (std::size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& [name, result, remarks] : rows) {
    text += fmt::format("{:<{}}  {:<{}}  {}", name, widths[0], result, widths[1], remarks);
    text.erase(text.find_last_not_of(' ') + 1).push_back('\n');
  }
  return text;
}

std::string heading_of(const SharedBug& bug, bool colour) {
  const BugGroup& group = *bug.front();
  const auto shade = group.is_new() ? fmt::terminal_color::red : fmt::terminal_color::yellow;
  std::vector<std::string> backends;
  for (const BugGroup* own : bug) backends.push_back(own->row.result->backend);
  std::string where = listed(backends, "and");
  if (group.row.bug != nullptr) {
    where += ", " + counted(group.calls, "call");
  } else if (!group.row.result->file.empty()) {
    where += ", in " + group.row.result->case_name;
    if (group.cases > 1) where += " and " + counted(group.cases - 1, "other case");
  }
  // The suite's cases for a known bug are many, and nobody needs to look them up.
  if (!group.is_new() && group.cases > 1) where = listed(backends, "and");
  return fmt::format(colour ? fmt::fg(shade) : fmt::text_style(), "{:<{}}",
                     group.is_new() ? "new" : "known", kBugIndent) +
         printable(fmt::format("{} ({})", title_of(*group.finding), where)) + '\n';
}

std::string bug_text(const Report& report, const SharedBug& bug, const AnswerStyle& style,
                     bool with_reason) {
  const BugGroup& group = *bug.front();
  const Finding& finding = *group.finding;
  const KnownFinding* entry = finding.entry();
  const Bug* shrunk = group.row.bug;
  const bool was_announced = style.were_announced && shrunk != nullptr;
  std::string text = heading_of(bug, style.colour);
  const auto add = [&](const std::string& line) {
    text += std::string(kBugIndent, ' ') + printable(line) + '\n';
  };
  const bool is_explained = entry != nullptr && report.summary.cases > 1;
  if (!was_announced && !is_explained) add(shortened(finding_text(finding), kMaxRemarkBytes));
  if (group.is_new() && shrunk != nullptr) add(shrunk->sentence());
  if (!was_announced && !finding.help.empty()) add("help: " + finding.help);
  if (!finding.inherited_from.empty()) add("inherited from " + finding.inherited_from);
  if (entry != nullptr && with_reason) text += wrapped(entry->reason, kBugIndent, kBugIndent);
  if (entry != nullptr && !entry->workaround.empty())
    text += wrapped("Workaround: " + entry->workaround, kBugIndent, kBugIndent);
  if (!group.is_new() || (is_explained && !with_reason)) return text;
  if (const std::string command = replay_command(report, group.row, finding); !command.empty())
    add("$ " + command);
  return text;
}

std::string value_remarks(const std::string& backend, const ValueCounts& values) {
  std::string text;
  if (values.declined > values.compared + values.failed) {
    text += fmt::format(
        "warning: {} declined {} that it offers, and {} had their values compared: {}\n",
        printable(backend), counted(values.declined, "valid call"), values.compared,
        printable(shortened(values.why_declined, kMaxRemarkBytes)));
  }
  if (values.avoided > 0) {
    text += fmt::format("{} skipped on {}, for meeting the trigger of a crash or hang above\n",
                        counted(values.avoided, "case"), printable(backend));
  }
  return text;
}

// "2 new bugs in libtorch and torch"
std::string bugs_phrase(std::span<const SharedBug> bugs, const char* noun) {
  std::vector<std::string> backends;
  for (const SharedBug& bug : bugs) {
    for (const BugGroup* group : bug) {
      const std::string& backend = group->row.result->backend;
      if (std::ranges::count(backends, backend) == 0) backends.push_back(backend);
    }
  }
  return counted(bugs.size(), noun) + " in " + listed(backends, "and");
}

}  // namespace

std::string answer_text(const Report& report, const AnswerStyle& style) {
  const std::vector<BugGroup> groups = group_by_bug(report);
  const auto whole = [&](bool with_reasons) {
    std::string text = scores_text(scores_of(report, groups)) + (groups.empty() ? "" : "\n");
    for (const SharedBug& bug : across_backends(groups))
      text += bug_text(report, bug, style, with_reasons);
    return text;
  };
  const std::string text = whole(true);
  const bool fits = lines_of(text + summary_text(report)).size() <= kLinesForTheAnswer;
  return fits || style.may_be_long ? text : whole(false);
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
    text += "warning: " + printable(shortened(warning, 2 * kMaxRemarkBytes)) + '\n';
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

std::string verdict_text(const Report& report, bool has_errors) {
  const std::vector<BugGroup> groups = group_by_bug(report);
  const std::vector<SharedBug> bugs = across_backends(groups);
  const auto known = std::ranges::find_if(bugs, [](const auto& bug) { return !bug[0]->is_new(); });
  const std::span fresh(bugs.begin(), known);
  std::vector<std::string> sentences;
  const bool is_incomplete = has_errors || !report.problems().empty();
  if (!fresh.empty()) {
    sentences.push_back("Failed: " + bugs_phrase(fresh, "new bug"));
    if (std::ranges::all_of(fresh, [](const auto& bug) { return bug[0]->finding->recognised; })) {
      sentences.push_back(fmt::format("--known built-in accepts {}, as the library's own",
                                      fresh.size() == 1 ? "it" : "them"));
    }
    if (is_incomplete) sentences.emplace_back("There were errors too");
  } else if (is_incomplete) {
    sentences.emplace_back(
        "Incomplete: no new bug showed, but there were errors, so this is no pass");
  } else {
    const std::string counts =
        report.summary.values ? fmt::format(", with values compared in {}",
                                            counted(report.summary.all_values().compared, "call"))
                              : "";
    sentences.push_back(bugs.empty()
                            ? "Passed: no bug showed" + counts
                            : "Nothing new: " + bugs_phrase({known, bugs.end()}, "known bug"));
  }
  if (const std::size_t samples = report.summary.unjudged.ill_conditioned_samples; samples > 0)
    sentences.push_back("The gradient of " + counted(samples, "sample") + " could not be judged");
  std::vector<std::string> untested;
  for (const Score& score : scores_of(report, groups)) {
    if (!score.ran() && report.backends.size() > 1) untested.push_back(score.backend->name);
  }
  if (!untested.empty()) sentences.push_back("Not tested: " + listed(untested, "and"));
  return printable(fmt::format("{}.", fmt::join(sentences, ". "))) + '\n';
}

}  // namespace ctc
