#include "backends/gpu/device_backend.h"

#include <algorithm>
#include <climits>
#include <new>

#include "base/input_error.h"

namespace ctc {
namespace {

int count_devices() {
  try {
    return gpu::device_count();
  } catch (const gpu::DeviceError& error) {
    throw InputError("", error.what(),
                     "run it on a machine with an NVIDIA GPU; cuda-emulated needs none");
  }
}

}  // namespace

DeviceBackend::DeviceBackend(BackendInfo info)
    : info_(std::move(info)), devices_(count_devices()) {}

void DeviceBackend::run(const Invocation& in, Reply& reply) {
  if (auto why = why_not_offered(in.call)) return reply.end(Ending::unsupported, *why);
  if (auto why = why_unsupported(in)) return reply.end(Ending::unsupported, *why);
  const int index = device_index(in.call.device);
  if (index >= devices_) return reply.end(Ending::skipped, "there is no device " + in.call.device);
  try {
    run_on(gpu::use_device(index), in, reply);
  } catch (const std::bad_alloc&) {
    reply.end(Ending::skipped, "the device has too little free memory");
  } catch (const gpu::KernelFault& fault) {
    reply.end(Ending::raised, "a kernel failed");
    reply.memory_faults.push_back(std::string("faulted: ") + fault.what());
  } catch (const gpu::DeviceError& error) {
    reply.end(Ending::raised, error.what());
    reply.spoils_worker = true;
  }
}

void DeviceBackend::report_outputs(const Invocation& in, Reply& reply) const {
  const Call& call = in.call;
  const Precision& precision = info_.conventions.precision(call.dtype);
  reply.loss = {name_of(precision.loss), call.device, loss_shape(in.shape, in.reduction, call)};
  if (call.requires_grad)
    reply.gradient = {name_of(precision.gradient), call.device, input_shape(in.shape, call)};
}

std::optional<std::string> DeviceBackend::why_not_offered(const Call& call) const {
  // The others are switches of other libraries, or cannot change a function's result.
  for (const char* field :
       {"device", "dtype", "label_dtype", "length_dtype", "label_form", "length_form", "strides",
        "api", "unbatched", "graph_capture", "autocast", "compile"}) {
    const FieldValue value = field_value(call, field).value();
    if (!info_.offers(field, value))
      return std::string("it has no call with ") + field + "=" + to_text(value);
  }
  return std::nullopt;
}

int device_index(const std::string& device) {
  const std::size_t colon = device.find(':');
  if (colon == std::string::npos) return 0;
  return static_cast<int>(std::min<long>(std::strtol(&device[colon + 1], nullptr, 10), INT_MAX));
}

Call call_on(const std::string& device, LabelForm label_form) {
  return resolve_call(
      {{"device", device}},
      {.label_dtype = IntType::int32, .length_dtype = IntType::int32, .label_form = label_form});
}

std::int64_t longest_label(const Invocation& in) {
  std::vector<std::int64_t> lengths(in.shape.batch);
  decode(in.call.length_dtype, in.label_lengths, lengths);
  return lengths.empty() ? 0 : std::ranges::max(lengths);
}

}  // namespace ctc
