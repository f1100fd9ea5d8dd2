#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <charconv>
#include <cmath>

#include "base/limits.h"
#include "base/text.h"
#include "case/array.h"
#include "commands.h"
#include "execute/benchmark.h"
#include "report/report_json.h"
#include "setup.h"

namespace ctc {
namespace {

const std::vector<std::string> kUsualShapes{"8,3,5,2",       "50,10,20,4",     "150,40,28,32",
                                            "150,20,5000,8", "500,100,500,16", "1500,250,32,8"};

// The input, the reference's gradient and a backend's, here and in its worker.
constexpr double kBytesForAnElement = 64;

BenchShape parse_shape(const std::string& text) {
  std::array<std::uint32_t, 4> sizes{};
  const char* at = text.c_str();
  for (std::uint32_t& size : sizes) {
    const auto [end, error] = std::from_chars(at, text.c_str() + text.size(), size);
    if (error != std::errc() || *end != (&size == &sizes.back() ? '\0' : ','))
      throw InputError("", "it must be four whole numbers", "write T,L,C,N, as in 150,40,28,32");
    at = end + 1;
  }
  const auto [frames, length, classes, batch] = sizes;
  if (frames == 0 || batch == 0 || classes < 2 || length > frames)
    throw InputError("", "it needs T ≥ 1, L ≤ T, C ≥ 2 and N ≥ 1");
  const std::size_t elements = checked_size({frames, batch, classes + std::size_t{length}});
  check_memory(kBytesForAnElement * static_cast<double>(elements), "the batch");
  return {{frames, batch, classes}, length};
}

std::string duration_text(double seconds) {
  if (seconds < 1e-3) return fmt::format("{:.1f} µs", 1e6 * seconds);
  return seconds < 1 ? fmt::format("{:.2f} ms", 1e3 * seconds) : fmt::format("{:.2f} s", seconds);
}

std::string why_untimed(const Result& check) {
  if (!check.reason.empty()) return check.reason;
  return check.verdict.findings.empty() ? "" : finding_text(check.verdict.findings.front());
}

std::string shape_text(const BenchShape& size, const std::vector<BenchEntry>& entries,
                       const Table& table) {
  std::string text = fmt::format("\nT={} L={} C={} N={}\n", size.shape.frames, size.label_length,
                                 size.shape.classes, size.shape.batch);
  const std::optional<Timing>& first = entries.front().timing;
  for (const auto& [check, timing] : entries) {
    text += fmt::format("  {:<{}} ", printable(check.backend), table.backend_width);
    if (!timing) {
      text +=
          fmt::format("not timed, {}: {}\n", name_of(check.status), printable(why_untimed(check)));
      continue;
    }
    const double spread = (timing->upper_quartile - timing->lower_quartile) / 2 / timing->median;
    text += fmt::format(
        "{:>10} ±{:>2.0f}%  {:>8}  {}\n", duration_text(timing->median), 100 * spread,
        first ? fmt::format("{:.2f}×", timing->median / first->median) : "", printable(check.path));
  }
  return text;
}

Json shape_json(const BenchShape& size, const std::vector<BenchEntry>& entries) {
  Json row = {{"frames", size.shape.frames},   {"label_length", size.label_length},
              {"classes", size.shape.classes}, {"batch", size.shape.batch},
              {"seconds", Json::object()},     {"backends", Json::object()}};
  for (const auto& [check, timing] : entries) {
    Json details = {{"status", name_of(check.status)}, {"path", check.path}};
    if (timing) {
      row["seconds"][check.backend] = timing->median;
      details["quartiles"] = {timing->lower_quartile, timing->upper_quartile};
      details["samples"] = timing->samples;
    } else {
      details["reason"] = why_untimed(check);
    }
    row["backends"][check.backend] = std::move(details);
  }
  return row;
}

}  // namespace

ExitStatus bench_command(const BenchOptions& options, Output& output) {
  std::vector<BenchShape> sizes;
  for (const std::string& text : options.shapes.empty() ? kUsualShapes : options.shapes)
    sizes.push_back(at_place("--shape " + text, [&] { return parse_shape(text); }));
  BackendOptions flags = options.backend;
  if (flags.backends.empty()) flags.backends = {"cpu", "libtorch"};
  const Setup setup(flags, options.threads, output);
  Report report{.backends_were_named = !options.backend.backends.empty()};
  std::deque<Executor> executors;
  for (const BackendSpec& spec : setup.backends)
    report.backends.push_back(executors.emplace_back(spec, setup.rules).backend());

  output.text(
      fmt::format("softmax, loss and gradient on {}: the median, half the distance between "
                  "the quartiles, and the ratio to the first\n",
                  counted(options.threads, "thread")));
  Json shapes = Json::array();
  for (const BenchShape& size : sizes) {
    const std::vector<BenchEntry> entries =
        bench(size, executors, setup.pinned, Seconds(options.time));
    output.text(shape_text(size, entries, setup.table()));
    shapes.push_back(shape_json(size, entries));
    for (const BenchEntry& entry : entries) report.summary.count(entry.check);
  }
  for (const Executor& executor : executors)
    std::ranges::move(executor.shortfalls(), std::back_inserter(report.obstacles));
  output.json({{"format", "ctc-conform/bench"},
               {"version", 1},
               {"environment", report_json(report).at("environment")},
               {"threads", options.threads},
               {"call", fields_json(setup.pinned)},
               {"shapes", shapes}});
  std::ranges::for_each(shortfalls_of(report), print_error);
  return exit_status_of(report);
}

}  // namespace ctc
