#include "cuda/emulator/streams.h"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>

#include "cuda/emulator/checks/checks.h"
#include "cuda/emulator/clock.h"
#include "cuda/emulator/faults.h"

namespace ctc::gpu::emulator {

using Handle = std::uintptr_t;

// A vector clock: for each stream, the tick up to which its work is known to be finished.
struct Finished {
  std::uint64_t era = 0;  // It says nothing once the host has waited for the whole device.
  std::map<Handle, std::uint32_t> ticks;
};

struct Queue {
  Handle handle;
  bool is_blocking;  // It waits for the legacy default stream, which waits for it.
  Finished finished{};
  bool is_captured = false;
};

namespace {

constexpr Handle kLegacy = 1;
constexpr Handle kPerThread = 2;

struct Event {
  Finished finished;
  std::uint64_t capture = 0;  // The number of the capture in which it was last recorded, if any.
};

struct Pending {
  std::vector<Work> launches;
  std::vector<Work> ranges;
};

struct Timelines {
  std::map<Handle, std::shared_ptr<Queue>> queues{
      {kLegacy, std::make_shared<Queue>(Queue{kLegacy, true})},
      {kPerThread, std::make_shared<Queue>(Queue{kPerThread, true})}};
  std::map<Handle, std::shared_ptr<Event>> events;
  Handle last_handle = kPerThread;
  Handle callers = 0;

  std::uint64_t era = 0;
  std::map<Handle, Pending> pending;  // The work of this era.
  Finished host;
  Finished blocking;  // By all blocking streams together.

  std::optional<Graph> graph;
  std::uint64_t captures = 0;
};

Timelines& timelines() {
  static auto* const all = new Timelines;  // Used from destructors too.
  return *all;
}

std::map<Handle, std::uint32_t>& ticks_of(Finished& finished) {
  if (std::exchange(finished.era, timelines().era) != timelines().era) finished.ticks.clear();
  return finished.ticks;
}

void learn(Finished& own, Finished& other) {
  auto& known = ticks_of(own);
  for (const auto& [stream, tick] : ticks_of(other)) known[stream] = std::max(known[stream], tick);
}

// Before anything is put on the stream.
void catch_up(Queue& queue) {
  Timelines& all = timelines();
  learn(queue.finished, all.host);
  if (queue.is_blocking)
    learn(queue.finished, queue.handle == kLegacy ? all.blocking : all.queues[kLegacy]->finished);
}

void find_unordered_work(const Work& present, Finished& finished) {
  unordered_work.present = present;
  unordered_work.launches.clear();
  unordered_work.ranges.clear();
  auto& known = ticks_of(finished);
  for (const auto& [stream, work] : timelines().pending) {
    const auto add = [tick = known[stream]](const std::vector<Work>& all, auto& spans) {
      const auto first = std::ranges::upper_bound(all, tick, {}, &Work::first_tick);
      if (first != all.end()) spans.emplace_back(first, all.end());
    };
    add(work.launches, unordered_work.launches);
    add(work.ranges, unordered_work.ranges);
  }
}

void begin_work(Queue& queue, Work work) {
  if (ticks.is_half_spent()) {
    wait_for_device();
    ticks.start_again();
  }
  catch_up(queue);
  work.stream = queue.handle;
  work.on = queue.handle == timelines().callers ? Work::On::callers_stream
            : queue.handle == kLegacy           ? Work::On::default_stream
                                                : Work::On::other_stream;
  work.first_tick = ++ticks.now;
  find_unordered_work(work, queue.finished);
}

void finish_work(Queue& queue, std::vector<Work> Pending::*list) {
  unordered_work.present.last_tick = ticks_of(queue.finished)[queue.handle] = ticks.now;
  (timelines().pending[queue.handle].*list).push_back(unordered_work.present);
  if (queue.is_blocking) learn(timelines().blocking, queue.finished);
}

// After a misuse it gives a stand-in, so that the caller need not care.
template <class Object>
std::shared_ptr<Object> object_of(const std::map<Handle, std::shared_ptr<Object>>& all,
                                  Handle handle, CodeAddress code) {
  if (const auto entry = all.find(handle); entry != all.end()) return entry->second;
  note_misuse("a bad handle", code, "that stream or event was destroyed, or never created");
  return std::make_shared<Object>();
}

std::shared_ptr<Queue> queue_of(cudaStream_t stream, CodeAddress code) {
  return object_of(timelines().queues, std::max(reinterpret_cast<Handle>(stream), kLegacy), code);
}

std::shared_ptr<Event> event_of(cudaEvent_t event, CodeAddress code) {
  return object_of(timelines().events, reinterpret_cast<Handle>(event), code);
}

template <class Opaque>
Opaque* opaque(Handle handle) {
  return reinterpret_cast<Opaque*>(handle);  // NOLINT(performance-no-int-to-ptr): never followed.
}

void do_or_capture(const std::shared_ptr<Queue>& queue, std::function<void(Queue&)> work) {
  if (!queue->is_captured) return work(*queue);
  timelines().graph->emplace_back([queue, work = std::move(work)] { work(*queue); });
}

}  // namespace

[[gnu::noinline]] const Work* UnorderedWork::launch_of(const Access& access) const {
  for (const std::span<const Work> stream : launches) {
    const auto launch = std::ranges::lower_bound(stream, access.tick(), {}, &Work::last_tick);
    if (launch != stream.end() && launch->first_tick <= access.tick()) return &*launch;
  }
  return nullptr;
}

void enqueue(cudaStream_t stream, const char* name, CodeAddress code,
             std::function<void(Queue&)> work) {
  const std::shared_ptr<Queue> queue = queue_of(stream, code);
  if (is_capturing() && !queue->is_captured) return refuse_work_outside_graph(name, code);
  do_or_capture(queue, std::move(work));
}

void run_launch(Queue& queue, const char* kernel, CodeAddress code,
                const std::function<void()>& run) {
  begin_work(queue, {kernel, code});
  std::uint32_t first_unordered = UINT32_MAX;
  for (const std::span<const Work> stream : unordered_work.launches)
    first_unordered = std::min(first_unordered, stream.front().first_tick);
  ticks.start_launch(first_unordered);
  run();
  finish_work(queue, &Pending::launches);
}

void use_range(Queue& queue, const Work& work) {
  if (work.bytes == 0 || !space.has(work.address)) return;
  begin_work(queue, work);
  check_present_range();
  finish_work(queue, &Pending::ranges);
}

void note_access_on_stream(cudaStream_t stream, Use use, const void* address, std::size_t bytes,
                           CodeAddress code, const char* name) {
  use_range(*queue_of(stream, code), {name, code, use, address, bytes});
}

void note_access_on_host(Use use, const void* address, std::size_t bytes, CodeAddress code) {
  if (timelines().pending.empty()) return;
  find_unordered_work({"the host", code, use, address, bytes}, timelines().host);
  check_present_range();
}

void wait_for_stream(cudaStream_t stream, CodeAddress code) {
  const std::shared_ptr<Queue> queue = queue_of(stream, code);
  catch_up(*queue);
  learn(timelines().host, queue->finished);
}

void wait_for_device() {
  ++timelines().era;
  timelines().pending.clear();
  unordered_work = {};
  forget_stream_races();
}

cudaStream_t callers_stream() {
  if (timelines().callers == 0) {
    cudaStream_t stream = nullptr;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    timelines().callers = reinterpret_cast<Handle>(stream);
  }
  return opaque<CUstream_st>(timelines().callers);
}

void begin_capture(cudaStream_t stream) {
  timelines().graph.emplace();
  ++timelines().captures;
  queue_of(stream, nullptr)->is_captured = true;
}

Graph end_capture() {
  for (const auto& [handle, queue] : timelines().queues) queue->is_captured = false;
  return *std::exchange(timelines().graph, std::nullopt);
}

bool is_capturing() { return timelines().graph.has_value(); }

void forbid_in_capture(const char* call, CodeAddress code) {
  if (is_capturing()) note_misuse("a call that no graph can capture", code, call);
}

}  // namespace ctc::gpu::emulator

inline namespace emulated_cuda {

namespace emulator = ctc::gpu::emulator;

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  using namespace emulator;
  const Handle handle = ++timelines().last_handle;
  timelines().queues[handle] =
      std::make_shared<Queue>(Queue{handle, (flags & cudaStreamNonBlocking) == 0});
  *stream = opaque<CUstream_st>(handle);
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  using namespace emulator;
  const Handle handle = queue_of(stream, __builtin_return_address(0))->handle;
  if (handle <= kPerThread || handle == timelines().callers) {
    note_misuse("a bad handle", __builtin_return_address(0),
                "that stream is not its own to destroy");
  } else {
    timelines().queues.erase(handle);
  }
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  emulator::forbid_in_capture("a wait for the device", __builtin_return_address(0));
  emulator::wait_for_stream(stream, __builtin_return_address(0));
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  emulator::forbid_in_capture("a wait for the device", __builtin_return_address(0));
  emulator::wait_for_device();
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  const bool is_captured = emulator::queue_of(stream, __builtin_return_address(0))->is_captured;
  *status = is_captured ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event, unsigned /*flags*/) {
  using namespace emulator;
  const Handle handle = ++timelines().last_handle;
  timelines().events[handle] = std::make_shared<Event>();
  *event = opaque<CUevent_st>(handle);
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  using namespace emulator;
  event_of(event, __builtin_return_address(0));
  timelines().events.erase(reinterpret_cast<Handle>(event));
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  using namespace emulator;
  const std::shared_ptr<Queue> queue = queue_of(stream, __builtin_return_address(0));
  const std::shared_ptr<Event> own = event_of(event, __builtin_return_address(0));
  own->capture = queue->is_captured ? timelines().captures : 0;
  do_or_capture(queue, [own](Queue& on) {
    catch_up(on);
    own->finished = on.finished;
  });
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  using namespace emulator;
  const std::shared_ptr<Queue> queue = queue_of(stream, __builtin_return_address(0));
  const std::shared_ptr<Event> own = event_of(event, __builtin_return_address(0));
  // That is how a second stream joins a capture, which the legacy default stream cannot.
  if (is_capturing() && own->capture == timelines().captures && queue->handle != kLegacy)
    queue->is_captured = true;
  do_or_capture(queue, [own](Queue& on) {
    learn(on.finished, own->finished);
    if (on.is_blocking) learn(timelines().blocking, on.finished);
  });
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  using namespace emulator;
  forbid_in_capture("a wait for the device", __builtin_return_address(0));
  learn(timelines().host, event_of(event, __builtin_return_address(0))->finished);
  return cudaSuccess;
}

}  // namespace emulated_cuda
