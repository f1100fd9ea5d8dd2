#pragma once

#include <optional>
#include <string>

#include "cuda/device.h"
#include "worker/backend.h"

namespace ctc {

// What the adapters share that call a function on device memory: choosing the device, refusing the
// calls that they do not offer, and turning the device's errors into replies.
class DeviceBackend : public Backend {
 public:
  BackendInfo describe() final { return info_; }
  void run(const Invocation& in, Reply& reply) final;

 protected:
  // Throws InputError if there is no device.
  explicit DeviceBackend(BackendInfo info);

  // Says that the outputs came back where and as they should.
  void report_outputs(const Invocation& in, Reply& reply) const;

  // Why a call is out of its domain, besides the fields that it does not offer. The placement of
  // the labels and lengths is for this to check.
  [[nodiscard]] virtual std::optional<std::string> why_unsupported(const Invocation& in) const = 0;
  virtual void run_on(gpu::Stream stream, const Invocation& in, Reply& reply) = 0;

 private:
  [[nodiscard]] std::optional<std::string> why_not_offered(const Call& call) const;

  BackendInfo info_;
  int devices_;
};

// 1 for "cuda:1", and 0 for "cuda".
[[nodiscard]] int device_index(const std::string& device);

// The call that has every tensor on `device`, with int32 labels and lengths.
[[nodiscard]] Call call_on(const std::string& device, LabelForm label_form);

// The longest of the invocation's labels.
[[nodiscard]] std::int64_t longest_label(const Invocation& in);

}  // namespace ctc
