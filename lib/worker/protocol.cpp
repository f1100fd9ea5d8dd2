#include "worker/protocol.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <iterator>

#include "base/input_error.h"
#include "base/text.h"
#include "worker/shared_memory.h"

namespace ctc {
namespace {

constexpr int kProtocolVersion = 1;
constexpr std::size_t kMaxMessageBytes = 1U << 20U;
constexpr std::size_t kMaxErrorBytes = 4000;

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

// One is sent for every call, so it is formatted directly. It holds none of the user's text but
// the call's fields.
std::string request_message(const Problem& problem, const CallFields& fields,
                            const CallLayout& layout, std::size_t memory_bytes) {
  std::string message = fmt::format(
      R"({{"call":{},"kind":"{}","layout":"{}","shape":[{},{},{}],"longest_label":{},"blank":{},)"
      R"("reduction":"{}","zero_infinity":{},"memory":{},"backward_flag":{},"regions":[)",
      compact_json(fields_json(fields)), name_of(problem.kind), name_of(problem.layout),
      problem.shape.frames, problem.shape.batch, problem.shape.classes, problem.longest_label(),
      problem.blank, name_of(problem.reduction), problem.zero_infinity, memory_bytes,
      layout.backward_flag);
  for (const Region& region : layout.regions) {
    fmt::format_to(std::back_inserter(message), "{},{},", region.offset, region.bytes);
  }
  message.back() = ']';
  return message + "}\n";
}

Invocation read_request(std::string_view message, const Call& usual, SharedMemory& memory) {
  const Json request = Json::parse(message);
  memory.follow(request.at("memory"));
  const auto tensor = [&](Tensor which) {
    const Json& regions = request.at("regions");
    const std::size_t at = 2 * static_cast<std::size_t>(which);
    return Region{regions.at(at), regions.at(at + 1)}.in(memory.bytes());
  };
  const Call call = resolve_call(read_call_matrix(JsonField(request.at("call"))).front(), usual);
  const Json& shape = request.at("shape");
  return {.call = call,
          .kind = JsonField(request.at("kind")).named<InputKind>(),
          .shape = {shape.at(0), shape.at(1), shape.at(2)},
          .label_width = static_cast<std::size_t>(
              call.label_width.value_or(request.at("longest_label").get<std::int64_t>())),
          .blank = request.at("blank"),
          .reduction = JsonField(request.at("reduction")).named<Reduction>(),
          .zero_infinity = request.at("zero_infinity"),
          .input = tensor(Tensor::input),
          .labels = tensor(Tensor::labels),
          .input_lengths = tensor(Tensor::input_lengths),
          .label_lengths = tensor(Tensor::label_lengths),
          .grad_output = tensor(Tensor::grad_output),
          .loss = tensor(Tensor::loss),
          .gradient = tensor(Tensor::gradient),
          .backward_flag = &memory.bytes()[request.at("backward_flag").get<std::size_t>()]};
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
  if (reply.fell_back_in) message["fell_back_in"] = name_of(*reply.fell_back_in);
  return line_of(message);
}

std::optional<double> read_wait(std::string_view message) {
  if (!message.starts_with(R"({"wait")")) return std::nullopt;
  const Json document = parse_json(message);
  return std::max(0.0, JsonField(document).require("wait").finite_number());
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
  if (const auto faults = field.find("memory_faults")) {
    for (const JsonField& fault : faults->items()) reply.memory_faults.push_back(fault.text());
  }
  return reply;
}

}  // namespace ctc
