#include "backends/cuda/kernel_backend.h"
#include "cuda/emulator/thread_order.h"
#include "worker/serve.h"

int main() {
  using ctc::gpu::emulator::ThreadOrder;
  const auto in = [](ThreadOrder order) {
    return [order] { ctc::gpu::emulator::set_thread_order(order); };
  };
  return ctc::serve([&] {
    return ctc::make_kernel_backend(
        {.name = "emulated",
         .device = "cpu",
         .schedules = {{"forward", in(ThreadOrder::forward)},
                       {"reverse", in(ThreadOrder::reverse)},
                       {"shuffled", in(ThreadOrder::shuffled)}},
         .largest = {{"cells", 20'000'000}},
         .pace = ctc::Pace{.caps = {{"total_frames", 1 << 14}, {"cells", 2'500'000}}},
         .extra_seconds_for_a_cell = 1e-4,
         .limits = {"emulated: this is the CUDA kernel's source on the CPU, and no GPU's result",
                    "T * N * (C + 2L + 1) is at most 2e7"}});
  });
}
