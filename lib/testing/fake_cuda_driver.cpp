// A fake NVIDIA driver, whose device memory is the host's. It shows that calls come in an order
// that the real one takes, and nothing about a GPU.

#include <cstdlib>
#include <cstring>
#include <string>

namespace {

constexpr int kInvalidContext = 201;
void* current_context = nullptr;
int one_handle = 0;

int in_context() { return current_context == nullptr ? kInvalidContext : 0; }

int give_handle(void** handle) {
  *handle = &one_handle;
  return in_context();
}

int copy(void* to, const void* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
  return in_context();
}

}  // namespace

extern "C" {

int cuInit(unsigned /*flags*/) { return std::stoi(std::getenv("FAKE_INIT_STATUS")); }
int cuDeviceGetCount(int* count) { return *count = 2, 0; }
int cuDeviceGet(int* device, int index) { return *device = index, 0; }
int cuDevicePrimaryCtxRetain(void** context, int /*device*/) { return *context = &one_handle, 0; }
int cuCtxSetCurrent(void* context) { return current_context = context, 0; }
int cuCtxGetCurrent(void** context) { return *context = current_context, 0; }
int cuStreamCreate(void** stream, unsigned /*flags*/) { return give_handle(stream); }
int cuStreamSynchronize(void* /*stream*/) { return in_context(); }
int cuMemAlloc_v2(void** address, std::size_t bytes) {
  return *address = std::malloc(bytes), in_context();
}
int cuMemFree_v2(void* address) { return std::free(address), 0; }
int cuMemcpyHtoDAsync_v2(void* to, const void* from, std::size_t bytes, void* /*stream*/) {
  return copy(to, from, bytes);
}
int cuMemcpyDtoHAsync_v2(void* to, const void* from, std::size_t bytes, void* /*stream*/) {
  return copy(to, from, bytes);
}
int cuEventCreate(void** event, unsigned /*flags*/) { return give_handle(event); }
int cuEventRecord(void* /*event*/, void* /*stream*/) { return in_context(); }
int cuEventElapsedTime(float* milliseconds, void* /*start*/, void* /*end*/) {
  return *milliseconds = 8, 0;
}
int cuEventDestroy_v2(void* /*event*/) { return 0; }
}
