#include "runner/worker_pool.h"

#include <algorithm>
#include <functional>
#include <system_error>

namespace ctc {
namespace {

// Loading a framework from a cold network disk can take far longer than any call.
constexpr Seconds kLeastStartupTimeout{60};
constexpr Seconds kLeastPythonStartupTimeout{300};  // The user's file may build an extension.

Outcome lost(Ending how, const std::string& message) { return {.reply = {how, message}}; }

}  // namespace

WorkerPool::WorkerPool(BackendSpec spec, const Patience& patience)
    : spec_(std::move(spec)), patience_(patience) {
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

Outcome WorkerPool::run_fresh(std::span<const Request> requests) {
  std::unique_ptr<Worker> worker;
  while (true) {
    std::vector<Outcome> outcomes = run_on(worker, requests);
    requests = requests.subspan(outcomes.size());
    if (!worker || requests.empty()) return std::move(outcomes.back());
  }
}

// The first worker is started directly, as a rule: most runs need no other, and it shows which
// devices a copy should have.
std::unique_ptr<Worker> WorkerPool::launch() {
  const Seconds timeout =
      std::max(patience_.for_any_call,
               spec_.interpreter.empty() ? kLeastStartupTimeout : kLeastPythonStartupTimeout);
  if ((status_.info || spec_.forks_first_worker) && forks_work_) {
    if (!fork_server_) fork_server_ = ForkServer::shared(spec_.command);
    try {
      return std::make_unique<Worker>(std::bind_front(&ForkServer::fork_worker, fork_server_),
                                      timeout);
    } catch (const ForkFailed&) {
      fork_server_.reset();
    }
  }
  const auto spawn = [&](const DescriptorMap& descriptors) {
    return std::make_unique<ChildProcess>(spec_.command, descriptors);
  };
  return std::make_unique<Worker>(spawn, timeout);
}

// It tries twice, to tell a worker that was killed from a backend that cannot start.
std::unique_ptr<Worker> WorkerPool::start_worker() {
  try {
    std::unique_ptr<Worker> worker = launch();
    // A driver that was started on import may refuse to work in a copy.
    const std::optional<BackendInfo>& info = worker->status().info;
    if (!fork_server_ || (info && (!status_.info || info->devices == status_.info->devices)))
      return worker;
    fork_server_.reset();
    forks_work_ = false;
    return launch();
  } catch (const WorkerLost& loss) {
    std::unique_ptr<Worker> second = launch();
    failed_starts_.push_back(lost(loss.ending, loss.what()));
    return second;
  }
}

std::vector<Outcome> WorkerPool::run_on(std::unique_ptr<Worker>& worker,
                                        std::span<const Request> requests) {
  // A backend that ran before and will not start now is a failure, and never just a skip.
  const std::string no_restart = "a new worker could not be started: ";
  try {
    if (!worker) worker = start_worker();
  } catch (const WorkerLost& loss) {
    if (loss.ending != Ending::timed_out) return {lost(Ending::crashed, no_restart + loss.what())};
    // A slow start says nothing of the case. It fails the run as an incident of the worker's own.
    failed_starts_.push_back(lost(loss.ending, loss.what()));
    return {lost(Ending::skipped, no_restart + loss.what())};
  } catch (const std::runtime_error& error) {
    return {lost(Ending::crashed, no_restart + error.what())};
  }
  std::vector<Outcome> outcomes =
      worker->is_usable()
          ? worker->run(requests, patience_)
          : std::vector{lost(Ending::crashed, no_restart + worker->status().problem)};
  if (!worker->is_usable()) worker.reset();
  return outcomes;
}

}  // namespace ctc
