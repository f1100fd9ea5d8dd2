// The host's side: checks the call, lays out the workspace and launches the kernels.

#include "cuda/ctc_loss.h"

#include <algorithm>
#include <bit>
#include <climits>
#include <string>

#include "cuda/cudart_check.h"
#include "cuda/kernel/emissions.h"
#include "cuda/kernel/labels.h"
#include "cuda/kernel/outputs.h"
#include "cuda/kernel/recursion.h"

namespace ctc::gpu {
namespace {

constexpr std::size_t kWorkspaceAlignment = 256;

void require(bool condition, const char* rule) {
  if (!condition) throw std::invalid_argument(rule);
}

void check_sizes(const Sizes& sizes) {
  require(std::min({sizes.frames, sizes.batch, sizes.classes, sizes.max_label_length}) >= 0,
          "a size is negative");
  const auto beyond = [](Index size) { return static_cast<double>(size) + 1; };
  require(beyond(sizes.frames) * beyond(sizes.batch) *
                  beyond(std::max(sizes.classes, sizes.max_label_length)) <
              0x1p54,
          "the sizes are beyond any memory");
}

// The width of a Group with a thread for every `each` of the items, up to `most`.
int threads_for(Index items, int each, int most) {
  const Index wanted = std::min<Index>(divide_up(items, each), most);
  if (wanted > kWarp) return static_cast<int>(divide_up(wanted, kWarp) * kWarp);
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(wanted)));
}

int walkers_for(const Sizes& sizes) {
  return threads_for(sizes.max_label_length + 1, 1, kMostWalkers);
}

// Hands out the parts of a workspace. With none, it only adds up their sizes.
class Carver {
 public:
  explicit Carver(void* workspace) : workspace_(static_cast<char*>(workspace)) {}

  template <class Value>
  void carve(Value*& part, Index count) {
    if (workspace_ != nullptr) part = reinterpret_cast<Value*>(workspace_ + bytes_);
    bytes_ += divide_up(count * sizeof(Value), kWorkspaceAlignment) * kWorkspaceAlignment;
  }
  [[nodiscard]] std::size_t bytes() const { return std::max(bytes_, kWorkspaceAlignment); }

 private:
  char* workspace_;
  std::size_t bytes_ = 0;
};

template <class Real>
struct Workspace {
  Workspace(const Sizes& sizes, bool with_gradient, void* memory) {
    const Index rows = sizes.frames * sizes.batch;
    const Index positions = sizes.max_label_length + 1;
    const Index cells = rows * positions;
    walks = (with_gradient ? 2 : 1) * sizes.batch;
    Carver carver(memory);
    carver.carve(batch.samples, sizes.batch);
    carver.carve(batch.faults, sizes.batch);
    carver.carve(batch.lacks_softmax, sizes.batch);
    carver.carve(batch.links, sizes.batch * sizes.max_label_length);
    carver.carve(lattice.losses, sizes.batch);
    carver.carve(lattice.states, walks * positions);
    carver.carve(lattice.softmax, rows);
    carver.carve(lattice.emissions, cells);
    if (with_gradient) {
      carver.carve(lattice.blank_paths, cells);
      carver.carve(lattice.label_paths, cells);
    }
    if (sizes.max_label_length >= kMostWalkers)
      carver.carve(lattice.tile_edges, walks * (sizes.frames + kChunk<Real>));
    bytes = carver.bytes();
  }

  Batch batch{};
  Lattice<Real> lattice{};
  Index walks;
  std::size_t bytes;
};

IntegerArray integer_array(const Integers& integers) {
  if (integers.are_int64) return {nullptr, static_cast<const std::int64_t*>(integers.data)};
  return {static_cast<const std::int32_t*>(integers.data), nullptr};
}

bool is_aligned(const void* address, std::size_t bytes) {
  return reinterpret_cast<std::uintptr_t>(address) % bytes == 0;
}

template <class Stored>
Rows<Stored> rows_of(const CtcCall& call) {
  const auto if_packed = [&](auto* address) {
    const bool fits = call.sizes.classes % Pack<Stored>::kSize == 0;
    return fits && is_aligned(address, sizeof(Pack<Stored>)) ? address : nullptr;
  };
  return {static_cast<const Stored*>(call.input), static_cast<Stored*>(call.gradient),
          static_cast<const Pack<Stored>*>(if_packed(call.input)),
          static_cast<Pack<Stored>*>(if_packed(call.gradient))};
}

template <class Kernel, class... Arguments>
void launch(const char* name, Kernel kernel, Index blocks, int threads, Stream stream,
            const Arguments&... arguments) {
  // Clamped, so that too many blocks are refused and do not wrap round.
  const auto grid = static_cast<unsigned>(std::min<Index>(blocks, UINT_MAX));
  kernel<<<grid, threads, 0, stream>>>(arguments...);
  check(cudaGetLastError(), name);
}

// Runs `threads` threads for each of `tasks`. A block holds one large task, or several small ones
// in whole warps.
template <class Kernel, class... Arguments>
void launch_tasks(const char* name, Kernel kernel, Index tasks, int threads, Stream stream,
                  const Arguments&... arguments) {
  if (tasks == 0) return;
  const int block = threads > kWarp ? threads
                                    : static_cast<int>(std::min<Index>(
                                          divide_up(tasks * threads, kWarp) * kWarp, kUsualBlock));
  launch(name, kernel, divide_up(tasks, block / threads), block, stream, arguments...);
}

template <class Real, class Stored>
void enqueue_as(const CtcCall& call, Stream stream) {
  const Sizes& sizes = call.sizes;
  Workspace<Real> workspace(sizes, call.gradient != nullptr, call.workspace);
  require(call.workspace_bytes >= workspace.bytes, "the workspace is too small");
  Lattice<Real>& lattice = workspace.lattice;
  Batch& batch = workspace.batch;
  batch.sizes = sizes;
  batch.kind = call.kind;
  batch.blank = call.blank;
  batch.reduction = call.reduction;
  batch.zero_infinity = call.zero_infinity;
  batch.batch_major = call.batch_major;
  batch.status = call.status;
  const RawLabels raw{integer_array(call.labels),        integer_array(call.input_lengths),
                      integer_array(call.label_lengths), call.label_count,
                      call.label_width.has_value(),      call.label_width.value_or(0)};
  const Index frames = sizes.frames * sizes.batch;
  lattice.grad_output = static_cast<const Real*>(call.grad_output);
  const Rows<Stored> rows = rows_of<Stored>(call);
  const int lanes =
      threads_for(std::max(sizes.classes, sizes.max_label_length + 1), kItemsInThread, kWarp);
  const int readers = std::max(
      lanes, threads_for(sizes.classes, kPacksInThread * Pack<Stored>::kSize, kWidestGroup));
  const int summers = threads_for(sizes.batch, 1, kWidestGroup);
  const int walkers = walkers_for(sizes);
  const auto walk = [&](auto kernel) {
    for (Index first = 0; sizes.batch > 0 && first <= sizes.max_label_length; first += walkers)
      launch_tasks("walk_lattices", kernel, workspace.walks, walkers, stream, batch, lattice, first,
                   walkers);
  };

  launch("place_samples", place_samples, 1,
         threads_for(sizes.batch, kItemsInThread, kMostPlacingThreads), stream, batch, raw);
  launch_tasks("link_labels", link_labels, sizes.batch * sizes.max_label_length, 1, stream, batch,
               raw);
  launch_tasks("read_frames", read_frames<Real, Stored>, frames, readers, stream, batch, lattice,
               rows, readers);
  if (call.gradient == nullptr) {
    walk(walk_lattices<Real, Leg::whole>);
  } else {
    walk(walk_lattices<Real, Leg::to_middle>);
    walk(walk_lattices<Real, Leg::from_middle>);
  }
  launch_tasks("write_losses", write_losses<Real>, 1, summers, stream, batch, lattice,
               static_cast<Real*>(call.loss), summers);
  if (call.gradient == nullptr) return;
  launch_tasks("finish_gradient", finish_gradient<Real, Stored>, frames, lanes, stream, batch,
               lattice, rows, lanes);
}

}  // namespace

std::size_t ctc_workspace_bytes(const Sizes& sizes, Element element, bool with_gradient) {
  check_sizes(sizes);
  return element == Element::float64 ? Workspace<double>(sizes, with_gradient, nullptr).bytes
                                     : Workspace<float>(sizes, with_gradient, nullptr).bytes;
}

void enqueue_ctc_loss(const CtcCall& call, Stream stream) {
  const Sizes& sizes = call.sizes;
  check_sizes(sizes);
  require(call.blank >= 0 && call.blank < sizes.classes, "the blank is not one of the classes");
  const Index width = call.label_width.value_or(0);
  require(width >= 0 && call.label_count >= 0 &&
              (sizes.batch == 0 || width <= call.label_count / sizes.batch),
          "label_count is too small for the labels' width");
  const auto given = [](const void* array, Index count) { return array != nullptr || count == 0; };
  require(call.status != nullptr && call.workspace != nullptr &&
              given(call.input, sizes.frames * sizes.batch) &&
              given(call.labels.data, call.label_count) &&
              given(call.input_lengths.data, sizes.batch) &&
              given(call.label_lengths.data, sizes.batch) &&
              given(call.loss, call.reduction == Reduce::none ? sizes.batch : 1),
          "a pointer that is needed is null");
  require(is_aligned(call.workspace, kWorkspaceAlignment),
          "the workspace is not aligned to 256 bytes");
  switch (call.element) {
    case Element::float32: return enqueue_as<float, float>(call, stream);
    case Element::float64: return enqueue_as<double, double>(call, stream);
    case Element::float16: return enqueue_as<float, __half>(call, stream);
    case Element::bfloat16: return enqueue_as<float, __nv_bfloat16>(call, stream);
  }
}

const char* ctc_geometry(const Sizes& sizes) {
  if (sizes.max_label_length >= kMostWalkers) return "tiles";
  return walkers_for(sizes) > kWarp ? "block" : "warp";
}

}  // namespace ctc::gpu
