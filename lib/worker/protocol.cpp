#include "worker/protocol.h"

#include <fmt/compile.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>
#include <iterator>

#include "base/input_error.h"
#include "base/text.h"
#include "worker/shared_memory.h"

namespace ctc {
namespace {

constexpr int kProtocolVersion = 1;
constexpr std::size_t kMaxMessageBytes = 1U << 20U;
constexpr std::size_t kMaxErrorBytes = 4000;
constexpr std::string_view kRequestStart = R"({"call":)";
constexpr double kLongestWait = 24 * 3600;

std::string line_of(const Json& message) { return compact_json(message) + '\n'; }

// One message of each kind is sent for every call, so those are written directly.
void append_text(std::string_view text, std::string& message) {
  const auto is_plain = [](char letter) {
    return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
  };
  if (std::ranges::all_of(text, is_plain)) {
    message.append(1, '"').append(text).append(1, '"');
  } else {
    message += compact_json(Json(text));
  }
}

// Replaces the comma after the last item, if there is one.
void close_with(char bracket, std::string& message) {
  if (message.back() == ',') message.pop_back();
  message += bracket;
}

template <class Number>
void append_number(Number number, std::string& message) {
  const fmt::format_int digits(number);
  message.append(digits.data(), digits.size()).append(1, ',');
}

void append_placement(const Placement& placement, std::string& message) {
  append_text(placement.dtype, message += '[');
  append_text(placement.device, message += ',');
  message += ",[";
  for (const std::int64_t length : placement.shape) append_number(length, message);
  close_with(']', message);
  message += ']';
}

// Takes a request's values in the order in which they were written.
class RequestValues {
 public:
  explicit RequestValues(std::string_view members) : rest_(members) {}

  std::string_view next() {
    const auto* start = find_any<':', ','>();
    if (std::string_view(start, rest_.end()).starts_with(",\"")) start = find_any<':'>();
    if (start == rest_.end()) throw InputError("", "the request is cut off");
    rest_ = {start + 1, rest_.end()};
    if (rest_.starts_with('[') || rest_.starts_with('"')) rest_.remove_prefix(1);
    return {rest_.begin(), find_any<',', '"', ']', '}'>()};
  }

  template <class Number = std::size_t>
  Number number() {
    const std::string_view text = next();
    Number value = 0;
    if (std::from_chars(text.begin(), text.end(), value).ec != std::errc())
      throw InputError("", "the request lacks a number");
    return value;
  }

 private:
  template <char... kLetters>
  [[nodiscard]] const char* find_any() const {
    return std::ranges::find_if(rest_, [](char letter) { return ((letter == kLetters) || ...); });
  }

  std::string_view rest_;
};

std::optional<Placement> read_placement(const std::optional<JsonField>& field) {
  if (!field) return std::nullopt;
  const std::vector<JsonField> parts = field->items();
  if (parts.size() != 3) field->fail(field->shown() + " is not [dtype, device, shape]");
  return Placement{parts[0].text(), parts[1].text(), parts[2].integers()};
}

}  // namespace

std::optional<std::string> take_message(std::string& received) {
  const std::size_t end = received.find('\n');
  if (std::min(end, received.size()) > kMaxMessageBytes) {
    throw InputError("", "the message is over the limit of 1 MiB");
  }
  if (end == std::string::npos) return std::nullopt;
  std::string message = received.substr(0, end);
  received.erase(0, end + 1);
  return message;
}

std::string hello_message(const BackendStatus& status) {
  Json hello = {
      {"protocol", kProtocolVersion}, {"problem", status.problem}, {"remedy", status.remedy}};
  if (status.info) hello["backend"] = backend_info_json(*status.info);
  return line_of(hello);
}

BackendStatus read_hello(std::string_view message) {
  const Json document = parse_json(message);
  const JsonField hello(document);
  if (hello.require("protocol").integer() != kProtocolVersion) {
    hello.fail("the worker is from another version of ctc-conform");
  }
  BackendStatus status{.problem = hello.require("problem").text(),
                       .remedy = hello.require("remedy").text()};
  if (const auto backend = hello.find("backend")) status.info = read_backend_info(*backend);
  return status;
}

std::string request_message(const Problem& problem, const CallFields& fields,
                            const CallLayout& layout, std::size_t memory_bytes,
                            std::size_t timed_rounds) {
  std::string message;
  message.reserve(512);
  message = kRequestStart;
  message += '{';
  for (const auto& [name, value] : fields) {
    append_text(name, message);
    message += ':';
    if (const auto* text = std::get_if<std::string>(&value)) {
      append_text(*text, message);
    } else {
      message += to_text(value);
    }
    message += ',';
  }
  close_with('}', message);
  fmt::format_to(
      std::back_inserter(message),
      FMT_COMPILE(
          R"(,"kind":"{}","layout":"{}","shape":[{},{},{}],"longest_label":{},"blank":{},)"
          R"("reduction":"{}","zero_infinity":{},"timed_rounds":{},"memory":{},"backward_flag":{},)"
          R"("regions":[)"),
      name_of(problem.kind), name_of(problem.layout), problem.shape.frames, problem.shape.batch,
      problem.shape.classes, problem.longest_label(), problem.blank, name_of(problem.reduction),
      problem.zero_infinity, timed_rounds, memory_bytes, layout.backward_flag);
  for (const Region& region : layout.regions) {
    append_number(region.offset, message);
    append_number(region.bytes, message);
  }
  close_with(']', message);
  return message += "}\n";
}

Invocation RequestReader::read(std::string_view message) {
  // No call field's value has a brace.
  const std::size_t call_end = message.find('}') + 1;
  if (!message.starts_with(kRequestStart) || call_end == 0)
    throw InputError("", "the request has no call");
  const auto resolve = [&](std::string_view text) {
    const Json fields = Json::parse(text);
    return resolve_call(read_call_matrix(JsonField(fields)).front(), usual_);
  };
  Invocation in{calls_.get(message.substr(0, call_end).substr(kRequestStart.size()), resolve)};
  RequestValues values(message.substr(call_end));
  in.kind = find_named<InputKind>(values.next()).value();
  values.next();  // The layout matters only to backends that have a choice of two.
  in.shape = {values.number(), values.number(), values.number()};
  in.label_width = in.call.label_width.value_or(values.number<std::int64_t>());
  in.blank = values.number<std::int64_t>();
  in.reduction = find_named<Reduction>(values.next()).value();
  in.zero_infinity = values.next() == "true";
  in.timed_rounds = values.number();
  memory_.follow(values.number());
  in.backward_flag = &memory_.bytes()[values.number()];
  for (auto* tensor : {&in.input, &in.labels, &in.input_lengths, &in.label_lengths, &in.grad_output,
                       &in.loss, &in.gradient})
    *tensor = Region{values.number(), values.number()}.in(memory_.bytes());
  return in;
}

std::string reply_message(const Reply& reply) {
  std::string message;
  message.reserve(256);
  append_text(name_of(reply.ending), message = R"({"ending":)");
  append_text(reply.path, message += R"(,"path":)");
  if (!reply.message.empty())
    append_text(shortened(reply.message, kMaxErrorBytes), message += R"(,"message":)");
  if (reply.loss) append_placement(*reply.loss, message += R"(,"loss":)");
  if (reply.gradient) append_placement(*reply.gradient, message += R"(,"gradient":)");
  if (reply.spoils_worker) message += R"(,"spoils_worker":true)";
  if (!reply.memory_faults.empty())
    message += R"(,"memory_faults":)" + compact_json(Json(reply.memory_faults));
  if (reply.fell_back_in)
    append_text(name_of(*reply.fell_back_in), message += R"(,"fell_back_in":)");
  if (reply.seconds) message += fmt::format(R"(,"seconds":{})", *reply.seconds);
  return message += "}\n";
}

std::string wait_message(double seconds) {
  return line_of({{"wait", std::min(seconds, kLongestWait)}});
}

std::optional<double> read_wait(std::string_view message) {
  if (!message.starts_with(R"({"wait")")) return std::nullopt;
  const Json document = parse_json(message);
  const JsonField wait = JsonField(document).require("wait");
  if (wait.finite_number() > kLongestWait)
    wait.fail(wait.shown() + " seconds is longer than any call may take");
  return std::max(0.0, wait.finite_number());
}

Reply read_reply(std::string_view message) {
  const Json document = parse_json(message);
  const JsonField field(document);
  Reply reply{.ending = field.require("ending").named<Ending>(),
              .path = field.require("path").text(),
              .loss = read_placement(field.find("loss")),
              .gradient = read_placement(field.find("gradient"))};
  if (reply.ending > Ending::skipped) field.fail("a worker cannot report its own death");
  if (const auto text = field.find("message")) reply.message = text->text();
  if (const auto spoils = field.find("spoils_worker")) reply.spoils_worker = spoils->flag();
  if (const auto phase = field.find("fell_back_in")) reply.fell_back_in = phase->named<Phase>();
  if (const auto seconds = field.find("seconds")) reply.seconds = seconds->finite_number();
  if (const auto faults = field.find("memory_faults")) {
    for (const JsonField& fault : faults->items()) reply.memory_faults.push_back(fault.text());
  }
  return reply;
}

}  // namespace ctc
