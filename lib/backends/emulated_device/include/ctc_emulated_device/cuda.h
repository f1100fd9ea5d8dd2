#pragma once

// What an extension takes from PyTorch's headers for CUDA: streams, guards and checks of errors.
// Each header beside this folder stands in for PyTorch's own of that name, which would need the
// CUDA Toolkit. PyTorch's other headers, such as its atomics and its reductions, are used as they
// are.

#include <c10/core/DeviceGuard.h>
#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <c10/util/Exception.h>
#include <cuda_emulator/runtime_api.h>

#include <optional>

// These names are PyTorch's.
// NOLINTBEGIN(readability-identifier-naming, google-explicit-constructor)

#define C10_CUDA_CHECK(call)                                                            \
  do {                                                                                  \
    const cudaError_t checked_ = (call);                                                \
    TORCH_CHECK(checked_ == cudaSuccess, "CUDA error: ", cudaGetErrorString(checked_)); \
  } while (false)
#define AT_CUDA_CHECK(call) C10_CUDA_CHECK(call)
#define C10_CUDA_CHECK_WARN(call) static_cast<void>(call)
#define C10_CUDA_IGNORE_ERROR(call) static_cast<void>((call), cudaGetLastError())
#define C10_CUDA_ERROR_HANDLED(call) call
#define C10_CUDA_KERNEL_LAUNCH_CHECK() C10_CUDA_CHECK(cudaGetLastError())

namespace c10::cuda {

inline Device emulated_device(DeviceIndex index = 0) {
  return {DeviceType::CUDA, index < 0 ? DeviceIndex{0} : index};
}
inline c10::impl::VirtualGuardImpl emulated_guard() { return {DeviceType::CUDA}; }

// A stream's id is the emulator's handle for it.
class CUDAStream {
 public:
  explicit CUDAStream(Stream stream) : stream_(stream) {}

  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  [[nodiscard]] cudaStream_t stream() const { return reinterpret_cast<cudaStream_t>(id()); }
  [[nodiscard]] StreamId id() const { return stream_.id(); }
  [[nodiscard]] Stream unwrap() const { return stream_; }
  [[nodiscard]] Device device() const { return stream_.device(); }
  [[nodiscard]] DeviceIndex device_index() const { return stream_.device_index(); }
  void synchronize() const { C10_CUDA_CHECK(cudaStreamSynchronize(stream())); }

  operator cudaStream_t() const { return stream(); }
  operator Stream() const { return stream_; }
  bool operator==(const CUDAStream& other) const { return stream_ == other.stream_; }
  bool operator!=(const CUDAStream& other) const { return stream_ != other.stream_; }

 private:
  Stream stream_;
};

inline CUDAStream getStreamFromExternal(cudaStream_t stream, DeviceIndex index) {
  return CUDAStream(
      Stream(Stream::UNSAFE, emulated_device(index), reinterpret_cast<StreamId>(stream)));
}
inline CUDAStream getDefaultCUDAStream(DeviceIndex index = -1) {
  return getStreamFromExternal(nullptr, index);
}
inline CUDAStream getCurrentCUDAStream(DeviceIndex index = -1) {
  return CUDAStream(emulated_guard().getStream(emulated_device(index)));
}
inline CUDAStream getStreamFromPool(int /*priority*/ = 0, DeviceIndex index = -1) {
  return CUDAStream(emulated_guard().getNewStream(emulated_device(index)));
}
inline void setCurrentCUDAStream(CUDAStream stream) { emulated_guard().exchangeStream(stream); }

inline DeviceIndex device_count() noexcept { return 1; }
inline DeviceIndex current_device() { return 0; }
inline void set_device(DeviceIndex index) { emulated_guard().setDevice(emulated_device(index)); }
inline void device_synchronize() { C10_CUDA_CHECK(cudaDeviceSynchronize()); }
inline void stream_synchronize(cudaStream_t stream) {
  C10_CUDA_CHECK(cudaStreamSynchronize(stream));
}

// There is one device, so a guard only checks that it was given that one.
struct CUDAGuard {
  explicit CUDAGuard(DeviceIndex index) { set_index(index); }
  explicit CUDAGuard(Device device) { set_device(device); }

  static void set_index(DeviceIndex index) { set_device(emulated_device(index)); }
  static void set_device(Device device) { emulated_guard().setDevice(device); }
};

struct OptionalCUDAGuard {
  OptionalCUDAGuard() = default;
  explicit OptionalCUDAGuard(std::optional<DeviceIndex> index) { set_index(index.value_or(0)); }
  explicit OptionalCUDAGuard(std::optional<Device> device) {
    set_device(device.value_or(emulated_device()));
  }

  static void set_index(DeviceIndex index) { CUDAGuard::set_index(index); }
  static void set_device(Device device) { CUDAGuard::set_device(device); }
};

using CUDAStreamGuard = StreamGuard;
using OptionalCUDAStreamGuard = OptionalStreamGuard;

class CUDAEvent {
 public:
  CUDAEvent(unsigned /*flags*/ = 0) {}

  void record(const CUDAStream& stream = getCurrentCUDAStream()) { event_.record(stream); }
  void block(const CUDAStream& stream) const { event_.block(stream); }
  void synchronize() const { event_.synchronize(); }
  [[nodiscard]] bool query() const { return event_.query(); }

 private:
  Event event_{DeviceType::CUDA};
};

}  // namespace c10::cuda

namespace at::cuda {

using namespace c10::cuda;  // NOLINT(google-build-using-namespace)

inline cudaDeviceProp* getDeviceProperties(c10::DeviceIndex index) {
  static cudaDeviceProp properties;
  C10_CUDA_CHECK(cudaGetDeviceProperties(&properties, index < 0 ? 0 : index));
  return &properties;
}
inline cudaDeviceProp* getCurrentDeviceProperties() { return getDeviceProperties(0); }
inline int warp_size() { return getCurrentDeviceProperties()->warpSize; }
inline std::int64_t getNumGPUs() { return 1; }
inline bool is_available() { return true; }

}  // namespace at::cuda

// NOLINTEND(readability-identifier-naming, google-explicit-constructor)
