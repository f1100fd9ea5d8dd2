// One device with one stream, on which all work is done at once.

#include "cuda/device.h"

#include <algorithm>
#include <chrono>
#include <climits>
#include <utility>
#include <vector>

#include "cuda/emulator/launch.h"
#include "cuda/emulator/memory.h"
#include "cuda/emulator/scheduler.h"

namespace ctc::gpu {
namespace {

constexpr int kMostThreadsInBlock = 1024;
constexpr std::size_t kMostArgumentBytes = 4096;

using Graph = std::vector<std::function<void()>>;
std::optional<Graph> being_captured;

void forbid_in_capture(const std::string& action) {
  if (being_captured) throw DeviceError(action + " is not allowed while a graph is captured");
}

emulator::Extent extent_to_copy(const std::byte* address, std::size_t bytes) {
  forbid_in_capture("copying to or from the host");
  const std::optional<emulator::Extent> extent = emulator::find_extent(address);
  if (!extent || extent->size < bytes) throw DeviceError("a copy is not within device memory");
  return *extent;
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
  forbid_in_capture("allocating");
  return DeviceMemory(emulator::reserve(bytes));
}

void upload(std::span<const std::byte> from, std::byte* to, Stream /*stream*/) {
  const emulator::Extent extent = extent_to_copy(to, from.size());
  std::copy(from.begin(), from.end(), extent.bytes);
  std::fill_n(extent.written, from.size(), 1);
}

void download(const std::byte* from, std::span<std::byte> to, Stream /*stream*/) {
  std::copy_n(extent_to_copy(from, to.size()).bytes, to.size(), to.begin());
}

void synchronise(Stream /*stream*/) { forbid_in_capture("synchronising"); }

double time_rounds(Stream stream, std::size_t rounds, const std::function<void()>& enqueue) {
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t round = 0; round < rounds; ++round) enqueue();
  synchronise(stream);
  const std::chrono::duration<double> all = std::chrono::steady_clock::now() - start;
  return all.count() / static_cast<double>(rounds);
}

std::function<void()> capture(Stream /*stream*/, const std::function<void()>& enqueue) {
  forbid_in_capture("capturing");
  being_captured.emplace();
  try {
    enqueue();
  } catch (...) {
    being_captured.reset();
    throw;
  }
  return [graph = *std::exchange(being_captured, std::nullopt)] {
    for (const auto& node : graph) node();
  };
}

void emulator::submit(const char* kernel, std::int64_t blocks, int threads,
                      std::size_t argument_bytes, std::function<void()> thread) {
  const auto limit = [&](const char* what, std::int64_t count, std::int64_t least,
                         std::int64_t most) {
    if (count >= least && count <= most) return;
    throw DeviceError(std::string(kernel) + " is launched with " + std::to_string(count) + " " +
                      what + "; the limits are " + std::to_string(least) + " and " +
                      std::to_string(most));
  };
  limit("blocks", blocks, 1, INT_MAX);
  limit("threads in a block", threads, 1, kMostThreadsInBlock);
  limit("bytes of arguments", static_cast<std::int64_t>(argument_bytes), 0, kMostArgumentBytes);
  auto run = [=, thread = std::move(thread)] {
    run_grid(kernel, static_cast<unsigned>(blocks), static_cast<unsigned>(threads), thread);
  };
  if (!being_captured) return run();
  being_captured->emplace_back(std::move(run));
}

}  // namespace ctc::gpu
