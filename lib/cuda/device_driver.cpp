// Through the driver's API, which is loaded at run time, so that a build with no CUDA Toolkit can
// still run a user's kernel. It takes each device's primary context, which the runtime shares.

#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <map>
#include <new>

#include "cuda/device.h"
#include "cuda/driver.h"

namespace ctc::gpu {
namespace {

using Handle = void*;  // Of a context, an event or a graph. A device address has the same size.

constexpr int kOutOfMemory = 2;
constexpr unsigned kNonBlocking = 1;
constexpr int kGlobalCapture = 0;

// Each argument must have the very type of its parameter.
template <class... Arguments>
int try_driver(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  void* const function = driver == nullptr ? nullptr : dlsym(driver, name);
  if (function == nullptr) throw DeviceError(std::string("the NVIDIA driver has no ") + name);
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

void throw_unless_success(int status, const char* action) {
  if (status == 0) return;
  const char* name = nullptr;
  const char* words = nullptr;
  try_driver("cuGetErrorName", status, &name);
  try_driver("cuGetErrorString", status, &words);
  const std::string message = std::string(action) + ": " + (words ? words : "unknown error") +
                              " (" + (name ? name : std::to_string(status)) + ")";
  if (is_kernel_fault(status)) throw KernelFault(message);
  throw DeviceError(message);
}

template <class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  throw_unless_success(try_driver(name, arguments...), name);
}

std::shared_ptr<void> owned(Handle handle, const char* destroy) {
  return {handle, [destroy](Handle own) { try_driver(destroy, own); }};
}

std::shared_ptr<void> record_event(Stream stream) {
  Handle event = nullptr;
  call_driver("cuEventCreate", &event, 0U);
  std::shared_ptr<void> kept = owned(event, "cuEventDestroy_v2");
  call_driver("cuEventRecord", event, stream);
  return kept;
}

// As the runtime does by itself.
void use_first_device_if_none() {
  Handle context = nullptr;
  if (try_driver("cuCtxGetCurrent", &context) != 0 || context == nullptr)
    static_cast<void>(use_device(0));
}

}  // namespace

int device_count() {
  const GpuCount gpus = count_gpus();
  if (gpus.count == 0) throw DeviceError("no GPU: " + gpus.why_none);
  return gpus.count;
}

Stream use_device(int index) {
  static std::map<int, std::pair<Handle, Stream>> devices;
  auto& [context, stream] = devices[index];
  if (context == nullptr) {
    int device = 0;
    call_driver("cuInit", 0U);
    call_driver("cuDeviceGet", &device, index);
    call_driver("cuDevicePrimaryCtxRetain", &context, device);
  }
  call_driver("cuCtxSetCurrent", context);
  if (stream == nullptr) call_driver("cuStreamCreate", &stream, kNonBlocking);
  return stream;
}

std::string device_name() {
  use_first_device_if_none();
  int device = 0;
  std::array<char, 256> name{};
  call_driver("cuCtxGetDevice", &device);
  call_driver("cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), device);
  return name.data();
}

// It fails only after an error that has been reported already.
// NOLINTNEXTLINE(bugprone-exception-escape): a driver that allocated has this function too.
void Release::operator()(std::byte* address) const noexcept { try_driver("cuMemFree_v2", address); }

DeviceMemory allocate(std::size_t bytes) {
  use_first_device_if_none();
  std::byte* address = nullptr;
  const int status = bytes == 0 ? 0 : try_driver("cuMemAlloc_v2", &address, bytes);
  if (status == kOutOfMemory) throw std::bad_alloc();
  throw_unless_success(status, "cuMemAlloc");
  return DeviceMemory(address);
}

void declare_bounds(const char* /*name*/, const std::byte* /*start*/, std::size_t /*bytes*/,
                    bool /*has_values*/) {}

std::vector<FaultInSource> take_faults_in_source() { return {}; }
std::vector<FaultInSource> take_undefined_values() { return {}; }
void reclaim(const std::byte* /*start*/, std::size_t /*bytes*/, Stream /*stream*/) {}
void vary(const Variation& /*variation*/) {}

void upload(std::span<const std::byte> from, std::byte* to, Stream stream) {
  if (!from.empty()) call_driver("cuMemcpyHtoDAsync_v2", to, from.data(), from.size(), stream);
  synchronise(stream);
}

void download(const std::byte* from, std::span<std::byte> to, Stream stream) {
  if (!to.empty()) call_driver("cuMemcpyDtoHAsync_v2", to.data(), from, to.size(), stream);
  synchronise(stream);
}

void synchronise(Stream stream) {
  throw_unless_success(try_driver("cuStreamSynchronize", stream), "work on the GPU failed");
}

double time_rounds(Stream stream, std::size_t rounds, const std::function<void()>& enqueue) {
  const auto start = record_event(stream);
  for (std::size_t round = 0; round < rounds; ++round) enqueue();
  const auto end = record_event(stream);
  synchronise(stream);
  float milliseconds = 0;
  call_driver("cuEventElapsedTime", &milliseconds, start.get(), end.get());
  return milliseconds / 1000.0 / static_cast<double>(rounds);
}

std::function<void()> capture(Stream stream, const std::function<void()>& enqueue) {
  Handle recorded = nullptr;
  call_driver("cuStreamBeginCapture_v2", stream, kGlobalCapture);
  try {
    enqueue();
  } catch (...) {
    if (try_driver("cuStreamEndCapture", stream, &recorded) == 0)
      try_driver("cuGraphDestroy", recorded);
    throw;
  }
  call_driver("cuStreamEndCapture", stream, &recorded);
  const auto graph = owned(recorded, "cuGraphDestroy");
  Handle instance = nullptr;
  call_driver("cuGraphInstantiateWithFlags", &instance, recorded, std::uint64_t{0});
  return [stream, executable = owned(instance, "cuGraphExecDestroy")] {
    call_driver("cuGraphLaunch", executable.get(), stream);
  };
}

}  // namespace ctc::gpu
