#include "runner/worker_pool.h"

#include <algorithm>
#include <system_error>

namespace ctc {
namespace {

// Loading a framework from a cold network disk can take far longer than any call.
constexpr Seconds kLeastStartupTimeout{60};

Outcome lost(Ending how, const std::string& message) { return {.reply = {how, message}}; }

}  // namespace

WorkerPool::WorkerPool(BackendSpec spec, Seconds timeout)
    : spec_(std::move(spec)), timeout_(timeout) {
  try {
    long_lived_ = start_worker();
    status_ = long_lived_->status();
  } catch (const WorkerLost& loss) {
    status_ = {.problem = std::string("it does not start: ") + loss.what(), .remedy = spec_.remedy};
  } catch (const std::system_error& error) {
    const bool missing = error.code() == std::errc::no_such_file_or_directory;
    status_ = {.problem = missing ? spec_.if_missing : error.what(),
               .remedy = missing ? spec_.remedy : ""};
  }
  status_.name = spec_.name;
}

std::vector<Outcome> WorkerPool::run_some(std::span<const Request> requests) {
  return run_on(long_lived_, requests);
}

std::vector<Outcome> WorkerPool::run_fresh(std::span<const Request> requests) {
  std::unique_ptr<Worker> worker;
  std::vector<Outcome> outcomes;
  do {
    std::ranges::move(run_on(worker, requests.subspan(outcomes.size())),
                      std::back_inserter(outcomes));
  } while (worker && outcomes.size() < requests.size());
  return outcomes;
}

// It tries twice, to tell a worker that was killed from a backend that cannot start.
std::unique_ptr<Worker> WorkerPool::start_worker() {
  const auto start = [&] {
    return std::make_unique<Worker>(spec_.command, std::max(timeout_, kLeastStartupTimeout));
  };
  try {
    return start();
  } catch (const WorkerLost& loss) {
    std::unique_ptr<Worker> second = start();
    failed_starts_.push_back(lost(loss.ending, loss.what()));
    return second;
  }
}

std::vector<Outcome> WorkerPool::run_on(std::unique_ptr<Worker>& worker,
                                        std::span<const Request> requests) {
  // A backend that ran before and will not start now is a failure, and never a skip.
  const std::string no_restart = "a new worker could not be started: ";
  try {
    if (!worker) worker = start_worker();
  } catch (const std::runtime_error& error) {
    return {lost(Ending::crashed, no_restart + error.what())};
  }
  std::vector<Outcome> outcomes =
      worker->is_usable()
          ? worker->run(requests, timeout_)
          : std::vector{lost(Ending::crashed, no_restart + worker->status().problem)};
  if (!worker->is_usable()) worker.reset();
  return outcomes;
}

}  // namespace ctc
