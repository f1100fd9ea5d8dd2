#pragma once

#include <string>

#include "cuda/device.h"
#include "worker/backend.h"

namespace ctc {

// Where CUDA code runs: on a GPU, or on the emulator.
struct DevicePlatform {
  std::string name = "cuda";    // It starts each path.
  std::string device = "cuda";  // Not for the emulator, which must not meet --require device=cuda.
  std::map<std::string, std::int64_t> largest;  // As in Conventions.
  std::optional<Pace> pace;
  double extra_seconds_for_a_cell = 0;  // Added to the timeout.
  std::vector<std::string> limits;

  [[nodiscard]] static DevicePlatform emulator();
  void ask_for_time(const Invocation& in) const;
};

// What the adapters share that call a function on device memory: choosing the device, and
// turning the device's errors into replies.
class DeviceBackend : public Backend {
 public:
  BackendInfo describe() final { return info_; }
  void run(const Invocation& in, Reply& reply) final;

 protected:
  // Throws InputError if there is no device.
  explicit DeviceBackend(BackendInfo info);

  [[nodiscard]] const Precision& precision(Dtype input) const {
    return info_.conventions.precision(input);
  }

  virtual void run_on(gpu::Stream stream, const Invocation& in, Reply& reply) = 0;

 private:
  BackendInfo info_;
  int devices_;
};

// Captures and replays on zeros first, so that a graph that froze its input gives a wrong result.
void replay_on_changed_input(
    gpu::Stream stream, std::span<const std::byte> input, std::byte* on_device,
    const std::function<void()>& enqueue, const std::function<void()>& after_first_replay = [] {});

// 1 for "cuda:1", and 0 for "cuda".
[[nodiscard]] int device_index(const std::string& device);

// The call that has every tensor on `device`, with int32 labels and lengths.
[[nodiscard]] Call call_on(const std::string& device, LabelForm label_form);

// The longest of the invocation's labels.
[[nodiscard]] std::int64_t longest_label(const Invocation& in);

}  // namespace ctc
