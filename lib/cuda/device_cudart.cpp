#include <map>
#include <new>

#include "cuda/cudart_check.h"
#include "cuda/device.h"
#include "cuda/driver.h"

namespace ctc::gpu {
namespace {

void copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, Stream stream) {
  if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, kind, stream), "cudaMemcpyAsync");
  synchronise(stream);
}

std::shared_ptr<CUevent_st> make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "cudaEventCreate");
  return {event, cudaEventDestroy};
}

}  // namespace

int device_count() {
  // The runtime blames a missing driver on its version.
  if (const GpuCount gpus = count_gpus(); gpus.count == 0)
    throw DeviceError("no GPU: " + gpus.why_none);
  int count = 0;
  check(cudaGetDeviceCount(&count), "the GPU cannot be used");
  return count;
}

Stream use_device(int index) {
  static std::map<int, Stream> streams;
  check(cudaSetDevice(index), "cudaSetDevice");
  Stream& stream = streams[index];
  if (stream == nullptr)
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
  return stream;
}

std::string device_name() {
  int index = 0;
  cudaDeviceProp properties{};
  check(cudaGetDevice(&index), "cudaGetDevice");
  check(cudaGetDeviceProperties(&properties, index), "cudaGetDeviceProperties");
  return properties.name;
}

// It fails only after an error that has been reported already.
void Release::operator()(std::byte* address) const noexcept { cudaFree(address); }

DeviceMemory allocate(std::size_t bytes) {
  void* address = nullptr;
  const cudaError_t status = cudaMalloc(&address, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();  // Or the next launch would report it as its own.
    throw std::bad_alloc();
  }
  check(status, "cudaMalloc");
  return DeviceMemory(static_cast<std::byte*>(address));
}

void upload(std::span<const std::byte> from, std::byte* to, Stream stream) {
  copy(to, from.data(), from.size(), cudaMemcpyHostToDevice, stream);
}

void download(const std::byte* from, std::span<std::byte> to, Stream stream) {
  copy(to.data(), from, to.size(), cudaMemcpyDeviceToHost, stream);
}

void synchronise(Stream stream) { check(cudaStreamSynchronize(stream), "work on the GPU failed"); }

double time_rounds(Stream stream, std::size_t rounds, const std::function<void()>& enqueue) {
  const auto start = make_event();
  const auto end = make_event();
  check(cudaEventRecord(start.get(), stream), "cudaEventRecord");
  for (std::size_t round = 0; round < rounds; ++round) enqueue();
  check(cudaEventRecord(end.get(), stream), "cudaEventRecord");
  synchronise(stream);
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()), "cudaEventElapsedTime");
  return milliseconds / 1000.0 / static_cast<double>(rounds);
}

std::function<void()> capture(Stream stream, const std::function<void()>& enqueue) {
  cudaGraph_t recorded = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "cudaStreamBeginCapture");
  try {
    enqueue();
  } catch (...) {
    if (cudaStreamEndCapture(stream, &recorded) == cudaSuccess) cudaGraphDestroy(recorded);
    throw;
  }
  check(cudaStreamEndCapture(stream, &recorded), "cudaStreamEndCapture");
  const std::shared_ptr<CUgraph_st> graph(recorded, cudaGraphDestroy);
  cudaGraphExec_t instance = nullptr;
  check(cudaGraphInstantiateWithFlags(&instance, graph.get(), 0), "cudaGraphInstantiateWithFlags");
  return [stream, executable = std::shared_ptr<CUgraphExec_st>(instance, cudaGraphExecDestroy)] {
    check(cudaGraphLaunch(executable.get(), stream), "cudaGraphLaunch");
  };
}

}  // namespace ctc::gpu
