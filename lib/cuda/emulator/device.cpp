// One device with one stream, on which all work is done at once.

#include "cuda/device.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "cuda/emulator/faults.h"
#include "cuda/emulator/graph.h"
#include "cuda/emulator/memory.h"

namespace ctc::gpu {
namespace {

void check_not_capturing(const std::string& action) {
  if (emulator::being_captured)
    throw DeviceError(action + " is not allowed while a graph is captured");
}

void check_copy(const std::byte* address, std::size_t bytes, Stream stream) {
  synchronise(stream);
  if (!emulator::is_within_a_buffer(address, bytes))
    throw DeviceError("a copy is not within device memory");
}

}  // namespace

int device_count() { return 1; }

Stream use_device(int index) {
  if (index != 0) throw DeviceError("there is one emulated device");
  return nullptr;
}

std::string device_name() { return "emulated"; }

void Release::operator()(std::byte* address) const noexcept { emulator::release(address); }

DeviceMemory allocate(std::size_t bytes) {
  check_not_capturing("allocating");
  return DeviceMemory(emulator::reserve(bytes, 0, "a buffer"));
}

void declare_bounds(const char* name, const std::byte* start, std::size_t bytes, bool has_values) {
  emulator::Buffer& buffer = *emulator::nearest_buffer(start);
  const auto first = static_cast<std::size_t>(start - buffer.start);
  buffer.name = name;
  emulator::set_bounds(buffer, first, first + bytes, has_values);
}

std::vector<FaultInSource> take_faults_in_source() { return emulator::take_faults(); }

void upload(std::span<const std::byte> from, std::byte* to, Stream stream) {
  check_copy(to, from.size(), stream);
  std::ranges::copy(from, to);
  emulator::mark_written(to, from.size());
}

void download(const std::byte* from, std::span<std::byte> to, Stream stream) {
  check_copy(from, to.size(), stream);
  std::copy_n(from, to.size(), to.begin());
}

void synchronise(Stream /*stream*/) {
  check_not_capturing("waiting for the device");
  if (const std::vector<FaultInSource> faults = emulator::take_faults(); !faults.empty())
    throw KernelFault("it " + faults.front().message);
}

double time_rounds(Stream stream, std::size_t rounds, const std::function<void()>& enqueue) {
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t round = 0; round < rounds; ++round) enqueue();
  synchronise(stream);
  const std::chrono::duration<double> all = std::chrono::steady_clock::now() - start;
  return all.count() / static_cast<double>(rounds);
}

std::function<void()> capture(Stream /*stream*/, const std::function<void()>& enqueue) {
  check_not_capturing("capturing");
  emulator::being_captured.emplace();
  try {
    enqueue();
  } catch (...) {
    emulator::being_captured.reset();
    throw;
  }
  return [graph = *std::exchange(emulator::being_captured, std::nullopt)] {
    for (const auto& node : graph) node();
  };
}

}  // namespace ctc::gpu
