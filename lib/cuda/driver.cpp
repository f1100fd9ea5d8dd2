#include "cuda/driver.h"

#include <dlfcn.h>

namespace ctc {
namespace {

constexpr int kSuccess = 0;
constexpr int kNoDevice = 100;  // CUDA_ERROR_NO_DEVICE

template <class Signature>
Signature* find_function(void* library, const char* name) {
  return reinterpret_cast<Signature*>(dlsym(library, name));
}

}  // namespace

GpuCount count_gpus(const char* driver_library) {
  // Never closed: the driver does not survive being unloaded.
  void* driver = dlopen(driver_library, RTLD_NOW);
  if (driver == nullptr) return {0, "no NVIDIA driver is installed"};
  auto* initialise = find_function<int(unsigned)>(driver, "cuInit");
  auto* get_count = find_function<int(int*)>(driver, "cuDeviceGetCount");
  if (initialise == nullptr || get_count == nullptr) {
    return {0, std::string(driver_library) + " is not the NVIDIA driver"};
  }
  int count = 0;
  int status = initialise(0);
  if (status == kSuccess) status = get_count(&count);
  if (status != kSuccess && status != kNoDevice) {
    return {0, "the NVIDIA driver fails with error " + std::to_string(status)};
  }
  return {count, count == 0 ? "the NVIDIA driver sees no GPU" : ""};
}

}  // namespace ctc
