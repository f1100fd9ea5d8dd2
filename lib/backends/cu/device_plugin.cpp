#include "backends/cu/device_plugin.h"

#include <algorithm>

#include "backends/gpu/guarded_buffers.h"
#include "backends/plugin/plugin_library.h"
#include "base/input_error.h"

namespace ctc {
namespace {

BackendInfo describe_on(DevicePlatform platform, const PluginLibrary& library) {
  BackendInfo info = library.describe(device_of(platform), name_of(platform));
  info.conventions.arrays = "device";
  info.conventions.exclusions.push_back(
      {{{"mixes_devices", {true}}}, "it takes every tensor on one device"});
  return info;
}

class DevicePlugin final : public DeviceBackend {
 public:
  DevicePlugin(const PluginLibrary& library, DevicePlatform platform)
      : DeviceBackend(describe_on(platform, library), platform), library_(library) {}

 private:
  void run_on(gpu::Stream stream, const Invocation& in, Reply& reply) override {
    reply.path = name_of(platform());
    bool has_halted = false;
    const auto call = [&](std::span<std::byte> upstream, std::span<std::byte> losses) {
      GuardedBuffers buffers(stream);
      const std::array on_device{buffers.input("logits", in.input),
                                 buffers.input("labels", in.labels),
                                 buffers.input("input_lengths", in.input_lengths),
                                 buffers.input("label_lengths", in.label_lengths),
                                 buffers.input("grad_output", upstream),
                                 buffers.output("loss", losses),
                                 buffers.output("gradient", in.gradient)};
      int status = CTC_CONFORM_OK;
      const auto enqueue = [&] {
        status = call_plugin<float>(library_.on_device, in, on_device, static_cast<void*>(stream));
      };
      const auto note_faults = [&] {
        for (auto& [site, message, halts] : gpu::take_faults_in_source()) {
          if (std::ranges::count(reply.source_faults, site, &SourceFault::site) == 0)
            reply.source_faults.push_back({std::move(site), std::move(message)});
          has_halted = has_halted || halts;
        }
      };
      enqueue_or_replay(in.call, stream, in.input, on_device[0], enqueue, note_faults);
      note_faults();
      if (in.timed_rounds > 0 && reply.source_faults.empty())
        reply.seconds = gpu::time_rounds(stream, in.timed_rounds, enqueue);
      reply.memory_faults = buffers.collect();
      return status;
    };
    library_.call_and_reduce(in, call, reply);
    if (!has_halted) return;
    // The fault left the outputs half written, which should not count as another.
    reply.loss = reply.gradient = std::nullopt;
    reply.end(Ending::raised, "a kernel failed");
  }

  PluginLibrary library_;
};

}  // namespace

std::unique_ptr<Backend> make_device_plugin(const std::string& library, DevicePlatform platform) {
  const PluginLibrary loaded(library);
  if (loaded.on_device == nullptr) {
    throw InputError("", "it has no symbol ctc_conform_loss_device_f32",
                     "include <ctc-conform/plugin.h>, which declares it with C linkage");
  }
  return std::make_unique<DevicePlugin>(loaded, platform);
}

}  // namespace ctc
