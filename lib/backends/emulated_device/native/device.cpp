// Makes the emulator PyTorch's device `cuda`: its memory, its streams and its events.

#include "device.h"

#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <array>
#include <new>
#include <utility>

namespace ctc::emulated_device {
namespace {

using c10::Device;
using c10::DeviceIndex;
using c10::Stream;
using c10::cuda::emulated_device;

cudaStream_t handle_of(const Stream& stream) { return c10::cuda::CUDAStream(stream); }

// Each tensor gets a buffer of its exact size. PyTorch's own allocator rounds sizes up and reuses
// blocks, which hides a read past a tensor's end, or of memory that nothing wrote.
class Allocator final : public c10::Allocator {
 public:
  explicit Allocator(bool is_pinned) : is_pinned_(is_pinned) {}

  c10::DataPtr allocate(std::size_t bytes) override {
    void* const start = bytes == 0 ? nullptr : ctc_bridge_reserve(bytes, is_pinned_);
    TORCH_CHECK(bytes == 0 || start != nullptr, "the emulated device has no room for a tensor");
    return {start, start, ctc_bridge_release, is_pinned_ ? Device(c10::kCPU) : emulated_device()};
  }

  [[nodiscard]] c10::DeleterFnPtr raw_deleter() const override { return ctc_bridge_release; }

  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(to, from, bytes);
    ctc_bridge_note_access(c10::cuda::getCurrentCUDAStream(), to, bytes, true);
  }

 private:
  bool is_pinned_;
};

class Guard final : public c10::impl::DeviceGuardImplInterface {
 public:
  [[nodiscard]] c10::DeviceType type() const override { return c10::kCUDA; }
  [[nodiscard]] DeviceIndex deviceCount() const noexcept override { return 1; }
  [[nodiscard]] Device getDevice() const override { return emulated_device(); }
  void uncheckedSetDevice(Device /*device*/) const noexcept override {}

  void setDevice(Device device) const override {
    TORCH_CHECK(device.is_cuda(), "expected a CUDA device, but got ", device);
    TORCH_CHECK(device.index() <= 0, "CUDA error: invalid device ordinal");
  }

  [[nodiscard]] Device exchangeDevice(Device device) const override {
    setDevice(device);
    return emulated_device();
  }

  [[nodiscard]] Stream getStream(Device /*device*/) const noexcept override { return current_; }
  Stream exchangeStream(Stream stream) const noexcept override {
    return std::exchange(current_, stream);
  }

  [[nodiscard]] Stream getDefaultStream(Device /*device*/) const override {
    return c10::cuda::getDefaultCUDAStream();
  }

  // As PyTorch does, it hands out the streams of a pool in turn.
  [[nodiscard]] Stream getNewStream(Device /*device*/, int /*priority*/) const override {
    cudaStream_t& stream = pool_.at(streams_taken_++ % pool_.size());
    if (stream == nullptr)
      C10_CUDA_CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return c10::cuda::getStreamFromExternal(stream, 0);
  }

  [[nodiscard]] Stream getStreamFromGlobalPool(Device device, bool /*is_urgent*/) const override {
    return getNewStream(device, 0);
  }

  void record(void** event, const Stream& stream, DeviceIndex /*index*/,
              c10::EventFlag /*flag*/) const override {
    if (*event == nullptr) C10_CUDA_CHECK(cudaEventCreate(reinterpret_cast<cudaEvent_t*>(event)));
    C10_CUDA_CHECK(cudaEventRecord(static_cast<cudaEvent_t>(*event), handle_of(stream)));
  }

  void block(void* event, const Stream& stream) const override {
    if (event != nullptr)
      C10_CUDA_CHECK(cudaStreamWaitEvent(handle_of(stream), static_cast<cudaEvent_t>(event)));
  }

  void destroyEvent(void* event, DeviceIndex /*index*/) const noexcept override {
    if (event != nullptr) cudaEventDestroy(static_cast<cudaEvent_t>(event));
  }

  void synchronizeEvent(void* event) const override {
    if (event != nullptr) C10_CUDA_CHECK(cudaEventSynchronize(static_cast<cudaEvent_t>(event)));
  }

  void synchronizeStream(const Stream& stream) const override {
    c10::cuda::stream_synchronize(handle_of(stream));
  }

  void synchronizeDevice(DeviceIndex /*index*/) const override { c10::cuda::device_synchronize(); }

  // All work has been done by then, and a caller who is told so may rely on it.
  bool queryEvent(void* event) const override {
    synchronizeEvent(event);
    return true;
  }

  [[nodiscard]] bool queryStream(const Stream& stream) const override {
    synchronizeStream(stream);
    return true;
  }

  double elapsedTime(void* /*start*/, void* /*end*/, DeviceIndex /*index*/) const override {
    decline("a GPU's clock");
  }

 private:
  mutable Stream current_ = c10::cuda::getDefaultCUDAStream();
  mutable std::array<cudaStream_t, 32> pool_{};
  mutable std::size_t streams_taken_ = 0;
};

// Two of these are virtual only from PyTorch 2.7, and so cannot be marked `override`.
// NOLINTBEGIN(modernize-use-override, clang-diagnostic-inconsistent-missing-override)
struct Hooks final : at::CUDAHooksInterface {
  [[nodiscard]] bool isBuilt() const { return true; }
  [[nodiscard]] bool isAvailable() const { return true; }
  void init() const override {}
  [[nodiscard]] bool hasCUDA() const override { return true; }
  [[nodiscard]] bool hasPrimaryContext(DeviceIndex /*index*/) const override { return true; }
  [[nodiscard]] DeviceIndex deviceCount() const override { return 1; }
  [[nodiscard]] int getNumGPUs() const override { return 1; }
  [[nodiscard]] DeviceIndex getCurrentDevice() const override { return 0; }
  [[nodiscard]] DeviceIndex current_device() const override { return 0; }
  void deviceSynchronize(DeviceIndex /*index*/) const override { c10::cuda::device_synchronize(); }
  Device getDeviceFromPtr(void* /*address*/) const override { return emulated_device(); }
  bool isPinnedPtr(const void* address) const override { return ctc_bridge_is_pinned(address); }

  [[nodiscard]] c10::Allocator* getCUDADeviceAllocator() const override {
    return &device_allocator();
  }

  [[nodiscard]] c10::Allocator* getPinnedMemoryAllocator() const override {
    static auto* const pinned = new Allocator(true);
    return pinned;
  }

  [[nodiscard]] const at::Generator& getDefaultGenerator(DeviceIndex /*index*/) const override {
    decline("a generator of its own");
  }

  [[nodiscard]] at::Generator getNewGenerator(DeviceIndex /*index*/) const override {
    decline("a generator of its own");
  }
};
// NOLINTEND(modernize-use-override, clang-diagnostic-inconsistent-missing-override)

}  // namespace

// It is never destroyed, since tensors may outlive this library's statics.
c10::Allocator& device_allocator() {
  static auto* const allocator = new Allocator(false);
  return *allocator;
}

}  // namespace ctc::emulated_device

// In a CUDA build of PyTorch, each of these takes the place of the real one.
extern "C" void ctc_device_start() {
  using namespace ctc::emulated_device;
  // PyTorch chooses its hooks once, while it is imported, and offers no way to set others. They are
  // an object on the heap with no data, so ours can be built in the same place.
  static_assert(sizeof(Hooks) == sizeof(at::CUDAHooksInterface));
  new (const_cast<at::CUDAHooksInterface*>(&at::detail::getCUDAHooks())) Hooks;
  static const c10::impl::DeviceGuardImplRegistrar registrar(c10::kCUDA, new Guard);
  c10::SetAllocator(c10::kCUDA, &device_allocator(), UINT8_MAX);
}

// The fields are those that torch.cuda.get_device_properties has, and the version of CUDA.
extern "C" const char* ctc_device_properties() {
  const cudaDeviceProp& device = *at::cuda::getCurrentDeviceProperties();
  static const std::string json =
      c10::str(R"({"name": ")", device.name, R"(", "major": )", device.major, R"(, "minor": )",
               device.minor, R"(, "total_memory": )", device.totalGlobalMem, R"(, "warp_size": )",
               device.warpSize, R"(, "multi_processor_count": )", device.multiProcessorCount,
               R"(, "max_threads_per_multi_processor": )", device.maxThreadsPerMultiProcessor,
               R"(, "max_threads_per_block": )", device.maxThreadsPerBlock,
               R"(, "shared_memory_per_block": )", device.sharedMemPerBlock,
               R"(, "shared_memory_per_block_optin": )", device.sharedMemPerBlockOptin,
               R"(, "shared_memory_per_multiprocessor": )", device.sharedMemPerMultiprocessor,
               R"(, "regs_per_multiprocessor": )", device.regsPerMultiprocessor,
               R"(, "L2_cache_size": )", device.l2CacheSize, R"(, "cuda_version": ")",
               CTC_CUDA_VERSION / 1000, ".", CTC_CUDA_VERSION % 1000 / 10, R"("})");
  return json.c_str();
}

// An extension on PyTorch's stable ABI asks for its stream with this.
extern "C" std::int32_t aoti_torch_get_current_cuda_stream(std::int32_t /*index*/, void** stream) {
  *stream = c10::cuda::getCurrentCUDAStream().stream();
  return 0;
}
