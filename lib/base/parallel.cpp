#include "base/parallel.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace ctc {

void in_parallel(std::size_t count, std::size_t threads,
                 const std::function<void(std::size_t, std::size_t)>& work) {
  threads = std::max<std::size_t>(std::min(threads, count), 1);
  const std::size_t share = (count + threads - 1) / threads;
  std::atomic<std::size_t> next_ticket = 0;
  const auto take_tickets = [&](std::size_t thread) {
    for (std::size_t ticket = next_ticket++; ticket < share * threads; ticket = next_ticket++) {
      // Neighbouring items tend to share cache lines, so successive tickets are for distant ones.
      const std::size_t index = ticket % threads * share + ticket / threads;
      if (index < count) work(index, thread);
    }
  };
  std::vector<std::future<void>> helpers;
  for (std::size_t helper = 1; helper < threads; ++helper)
    helpers.push_back(std::async(std::launch::async, take_tickets, helper));
  take_tickets(0);
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace ctc
