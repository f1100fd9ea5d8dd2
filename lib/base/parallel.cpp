#include "base/parallel.h"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "base/interruption.h"

namespace ctc {
namespace {

// A pool of one thread, since a larger one fails whole when the system allows too few. It is kept
// between tasks: a new thread often waits milliseconds on its maker's core.
using Helper = boost::asio::thread_pool;

// Spins briefly before it blocks: a helper is usually almost done, and a sleeper is slow to wake.
void finish(std::future<void>& result) {
  using namespace std::chrono_literals;
  const auto soon = std::chrono::steady_clock::now() + 200us;
  while (result.wait_for(0s) != std::future_status::ready &&
         std::chrono::steady_clock::now() < soon)
    std::this_thread::yield();
  result.get();
}

}  // namespace

void in_parallel(std::size_t count, std::size_t threads,
                 const std::function<void(std::size_t, std::size_t)>& work) {
  threads = std::min(threads, count);
  if (threads <= 1) {
    for (std::size_t index = 0; index < count; ++index) work(index, 0);
    return;
  }
  const std::size_t share = (count + threads - 1) / threads;
  std::atomic<std::size_t> next_ticket = 0;
  const auto take_tickets = [&](std::size_t thread) {
    for (std::size_t ticket = next_ticket++; ticket < share * threads; ticket = next_ticket++) {
      // Neighbouring items tend to share cache lines, so successive tickets are for distant ones.
      const std::size_t index = ticket % threads * share + ticket / threads;
      if (index < count) work(index, thread);
    }
  };
  // Helpers leave `idle` while in use, so `work` may call in_parallel, and an exception joins them.
  thread_local std::vector<std::unique_ptr<Helper>> idle;
  std::vector<std::unique_ptr<Helper>> helpers = std::exchange(idle, {});
  std::vector<std::future<void>> results;
  for (std::size_t thread = 1; thread < threads; ++thread) {
    try {
      if (helpers.size() < thread) helpers.push_back(std::make_unique<Helper>(1));
    } catch (const boost::system::system_error&) {
      break;  // The system allows no more threads, so the others take its tickets.
    }
    std::packaged_task<void()> task(
        [&take_tickets, thread, must_stop = InterruptWhen::condition()] {
          const InterruptWhen interruption(must_stop);
          take_tickets(thread);
        });
    results.push_back(task.get_future());
    boost::asio::post(*helpers[thread - 1], [task = std::move(task)]() mutable { task(); });
  }
  take_tickets(0);
  for (std::future<void>& result : results) finish(result);
  idle = std::move(helpers);
}

}  // namespace ctc
