#pragma once

#include <string>

#include "cuda/device.h"
#include "worker/backend.h"

namespace ctc {

// Where CUDA code runs: on a GPU, or on the emulator. Its name starts each path.
enum class DevicePlatform { cuda, emulated };
constexpr auto enum_names(DevicePlatform /*tag*/) { return std::array{"cuda", "emulated"}; }

// The emulator says "cpu", so that it cannot meet --require device=cuda.
[[nodiscard]] inline std::string device_of(DevicePlatform platform) {
  return platform == DevicePlatform::cuda ? "cuda" : "cpu";
}

// The base of the adapters that call a function on device memory. It chooses the device, allows for
// the emulator's slowness, and turns the device's errors into replies.
class DeviceBackend : public Backend {
 public:
  BackendInfo describe() final { return info_; }
  void run(const Invocation& in, Reply& reply) final;

 protected:
  // Throws InputError if there is no device.
  DeviceBackend(BackendInfo info, DevicePlatform platform);

  [[nodiscard]] DevicePlatform platform() const { return platform_; }
  [[nodiscard]] const Precision& precision(Dtype input) const {
    return info_.conventions.precision(input);
  }

  virtual void run_on(gpu::Stream stream, const Invocation& in, Reply& reply) = 0;

 private:
  BackendInfo info_;
  DevicePlatform platform_;
  int devices_;
};

// Calls `enqueue`, or with graph_capture captures and replays it. The capture and a first replay
// see zeros in place of `input`, so a graph that froze its input gives a wrong result.
void enqueue_or_replay(
    const Call& call, gpu::Stream stream, std::span<const std::byte> input, std::byte* on_device,
    const std::function<void()>& enqueue, const std::function<void()>& after_first_replay = [] {});

// 1 for "cuda:1", and 0 for "cuda".
[[nodiscard]] int device_index(const std::string& device);

// The call that has every tensor on `device`, with int32 labels and lengths.
[[nodiscard]] Call call_on(const std::string& device, LabelForm label_form);

// The longest of the invocation's labels.
[[nodiscard]] std::int64_t longest_label(const Invocation& in);

}  // namespace ctc
