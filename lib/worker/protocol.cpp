#include "worker/protocol.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/input_error.h"
#include "base/text.h"
#include "worker/shared_memory.h"

namespace ctc {
namespace {

constexpr int kProtocolVersion = 1;
constexpr std::size_t kMaxMessageBytes = 1U << 20U;
constexpr std::size_t kMaxErrorBytes = 4000;
constexpr double kLongestWait = 24 * 3600;

std::string line_of(const Json& message) { return compact_json(message) + '\n'; }

Json placement_json(const Placement& placement) {
  return Json::array({placement.dtype, placement.device, placement.shape});
}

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
  std::vector<std::size_t> regions;
  for (const Region& region : layout.regions)
    regions.insert(regions.end(), {region.offset, region.bytes});
  Json request;
  request["call"] = fields_json(fields);
  request["kind"] = name_of(problem.kind);
  request["layout"] = name_of(problem.layout);
  request["shape"] = std::array{problem.shape.frames, problem.shape.batch, problem.shape.classes};
  request["longest_label"] = problem.longest_label();
  request["blank"] = problem.blank;
  request["reduction"] = name_of(problem.reduction);
  request["zero_infinity"] = problem.zero_infinity;
  request["timed_rounds"] = timed_rounds;
  request["memory"] = memory_bytes;
  request["backward_flag"] = layout.backward_flag;
  request["regions"] = regions;
  return line_of(request);
}

Invocation read_request(std::string_view message, const Call& usual, SharedMemory& memory) {
  const Json request = Json::parse(message);
  const Json& shape = request.at("shape");
  Invocation in{
      .call = resolve_call(read_call_matrix(JsonField(request.at("call"))).front(), usual),
      .kind = JsonField(request.at("kind")).named<InputKind>(),
      .shape = {shape.at(0), shape.at(1), shape.at(2)},
      .blank = request.at("blank"),
      .reduction = JsonField(request.at("reduction")).named<Reduction>(),
      .zero_infinity = request.at("zero_infinity"),
      .timed_rounds = request.at("timed_rounds")};
  in.label_width = in.call.label_width.value_or(request.at("longest_label").get<std::int64_t>());
  memory.follow(request.at("memory"));
  in.backward_flag = &memory.bytes()[request.at("backward_flag")];
  auto number = request.at("regions").begin();
  for (auto* tensor : {&in.input, &in.labels, &in.input_lengths, &in.label_lengths, &in.grad_output,
                       &in.loss, &in.gradient})
    *tensor = Region{*number++, *number++}.in(memory.bytes());
  return in;
}

std::string reply_message(const Reply& reply) {
  Json message;
  message["ending"] = name_of(reply.ending);
  message["path"] = reply.path;
  if (!reply.message.empty()) message["message"] = shortened(reply.message, kMaxErrorBytes);
  if (reply.loss) message["loss"] = placement_json(*reply.loss);
  if (reply.gradient) message["gradient"] = placement_json(*reply.gradient);
  if (reply.spoils_worker) message["spoils_worker"] = true;
  if (!reply.memory_faults.empty()) message["memory_faults"] = reply.memory_faults;
  for (const auto& [site, words] : reply.source_faults)
    message["source_faults"].push_back({{"site", site}, {"message", words}});
  if (reply.fell_back_in) message["fell_back_in"] = name_of(*reply.fell_back_in);
  if (reply.seconds) message["seconds"] = *reply.seconds;
  return line_of(message);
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
  if (const auto faults = field.find("source_faults")) {
    for (const JsonField& fault : faults->items())
      reply.source_faults.push_back(
          {fault.require("site").text(), fault.require("message").text()});
  }
  if (const auto faults = field.find("memory_faults")) {
    for (const JsonField& fault : faults->items()) reply.memory_faults.push_back(fault.text());
  }
  return reply;
}

}  // namespace ctc
